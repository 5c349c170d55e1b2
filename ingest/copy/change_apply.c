#include "ingest/copy/change_apply.h"

#include "base/sqlstate.h"
#include "target/apply/error_policy.h"

#include <inttypes.h>

#define INEXACT_VALUE "22000"
#define FIX_ROW_HINT                                                                                                 \
    "make the row in the copy what it was in Oracle before this change, and ingest goes on; if the copy was filled " \
    "as of an SCN, check after_scn"
#define SKIP_HINT "or keep this transaction's changes as discards: trailhub skip "

enum {
    BATCH_BYTES = 16 << 20,
    MAX_TRIED_EARLY = 32,          /* up to this many blocked updates are tried again after each update */
    BLOCK_BYTES = (256 << 10) - 1, /* a GString adds a byte, and rounds up to a power of two */
    RECORD_HEAD_BYTES = 64         /* more than record_write() ever reserves, so the records never move */
};

char *feed_place_text(const FeedPlace *place)
{
    return g_strdup_printf("%s %s %" PRIu64, place->stream, place->unit, place->number);
}

static void word_for_copy(void *context, const IncomingChange *incoming, RecordKind kind, WriteLabel *label)
{
    const ChangeApplier *changes = context;
    const char *source = changes->applier->target->source;
    g_autofree char *place = changes->place.stream != NULL ? feed_place_text(&changes->place) : g_strdup("a discard");

    label->subject =
        g_strdup_printf("%s of %s from %s", record_verb(kind), incoming->target_table->table->label, place);
    label->hint = g_strconcat(FIX_ROW_HINT "\n" SKIP_HINT, source, NULL);
    label->value_hint =
        g_strconcat("fix the copy's constraint, column or trigger that refuses it, and run: trailhub wait\n" SKIP_HINT,
                    source, NULL);
}

ChangeApplier *change_applier_new(Target *target, const Pb__Policies *policies, Pb__FeedFormat format)
{
    ChangeApplier *changes = g_new(ChangeApplier, 1);

    *changes = (ChangeApplier){.applier = applier_new(target, BATCH_BYTES),
                               .discarder = discarder_new(target),
                               .policies = policies,
                               .diverged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                               .format = format,
                               .body = g_string_new(NULL)};
    blocked_updates_init(&changes->blocked);
    changes->applier->word = word_for_copy;
    changes->applier->word_context = changes;
    return changes;
}

void change_applier_free(ChangeApplier *changes)
{
    blocked_updates_clear(&changes->blocked);
    g_clear_pointer(&changes->block, g_bytes_unref);
    g_string_free(changes->body, TRUE);
    g_hash_table_unref(changes->diverged);
    discarder_free(changes->discarder);
    applier_free(changes->applier);
    g_free(changes);
}

static void free_records(void *records)
{
    g_string_free(records, TRUE);
}

/* Both rows of an update are written as they are, because an absent old value must stay unknown. */
static bool store_record(ChangeApplier *changes, const Pb__Table *table, RecordKind kind, const Change *change,
                         Record *record, GError **error)
{
    if (kind == RECORD_INSERT || kind == RECORD_UPDATE) {
        row_write(changes->body, change->new_row, table->n_columns);
    }
    if (kind == RECORD_DELETE || kind == RECORD_UPDATE) {
        row_write(changes->body, change->old_row, table->n_columns);
    }
    const size_t most_bytes = RECORD_HEAD_BYTES + changes->body->len;
    if (changes->records == NULL || changes->records->len + most_bytes > g_bytes_get_size(changes->block)) {
        const size_t size = MAX(most_bytes, BLOCK_BYTES);
        g_clear_pointer(&changes->block, g_bytes_unref);
        changes->records = g_string_sized_new(size);
        changes->block = g_bytes_new_with_free_func(changes->records->str, size, free_records, changes->records);
    }
    const size_t start = changes->records->len;
    record_write(changes->records, kind, 0, changes->body->str, changes->body->len);
    bytes_reset(&changes->body);
    Cursor stored = cursor_over(changes->records->str + start, changes->records->len - start);
    return record_read(&stored, record, error);
}

static bool add_discard(ChangeApplier *changes, const IncomingChange *incoming, const char *sqlstate, const char *cause,
                        GError **error)
{
    g_hash_table_add(changes->diverged, g_strdup(incoming->target_table->table->label));
    return discarder_add(changes->discarder, incoming, sqlstate, cause, error);
}

/* Whether the copy has the change's row, with its old value in `column` unless that is negative. It finds out by an
 * update that changes nothing. */
static bool find_row(ChangeApplier *changes, const IncomingChange *incoming, const Change *change, int64_t column,
                     bool *is_found, GError **error)
{
    const Pb__Table *table = incoming->target_table->table;
    g_autofree Change *probe = g_new(Change, 1);
    g_autoptr(GError) refusal = NULL;

    for (uint32_t i = 0; i < table->n_columns; i++) {
        probe->old_row[i] =
            i == column || table_has_in_key(table, i) ? change->old_row[i] : (Value){.kind = VALUE_ABSENT};
        probe->new_row[i] = table_has_in_key(table, i) ? change->old_row[i] : (Value){.kind = VALUE_ABSENT};
    }
    if (!applier_try(changes->applier, incoming, RECORD_UPDATE, probe, &refusal, error)) {
        return false;
    }
    *is_found = refusal == NULL;
    return *is_found || applier_undo(changes->applier, error);
}

/* After a change has found no row: the first column whose old value is not the row's. Negative if the row is missing.
 */
static int64_t find_contradiction(ChangeApplier *changes, const IncomingChange *incoming, const Change *change)
{
    const Pb__Table *table = incoming->target_table->table;
    g_autoptr(GError) failure = NULL;
    bool is_found = false;
    bool ok = table->n_key > 0 && applier_undo(changes->applier, &failure) &&
              find_row(changes, incoming, change, -1, &is_found, &failure);

    for (uint32_t i = 0; ok && is_found && i < table->n_columns; i++) {
        ok = change->old_row[i].kind == VALUE_ABSENT || find_row(changes, incoming, change, i, &is_found, &failure);
        if (ok && !is_found) {
            return i;
        }
    }
    return -1;
}

/* Replaces the error by one that names the column, if only an old value was wrong. */
static void explain_missing_row(ChangeApplier *changes, const Binding *binding, const IncomingChange *incoming,
                                const Change *change, GError **error)
{
    const int64_t column = find_contradiction(changes, incoming, change);

    if (column < 0) {
        return;
    }
    g_auto(WriteLabel) label = applier_label(changes->applier, incoming, incoming->record->kind, change);
    g_clear_error(error);
    error_set(error, ERROR_CONFLICT, "%s has a before image that contradicts the copy in the column %s", label.subject,
              binding->layout.table->columns[column]->name);
    error_append_values(error, "%s", label.detail);
    if (changes->format == PB__FEED_FORMAT__DEBEZIUM && change->old_row[column].kind == VALUE_NULL) {
        error_hint(error, "Debezium sends NULL for a column that Oracle did not log, so supplemental logging of ALL "
                          "COLUMNS may be off");
        hint_log_all_columns(binding, error);
        oracle_table_hint_fill(binding->oracle, error);
    } else {
        error_hint(error, FIX_ROW_HINT);
    }
    error_hint(error, SKIP_HINT "%s", changes->applier->target->source);
}

static bool note_applied(ChangeApplier *changes, const IncomingChange *incoming, GError **error)
{
    return g_hash_table_size(changes->diverged) == 0 ||
           !g_hash_table_contains(changes->diverged, incoming->target_table->table->label) ||
           discarder_overtake(changes->discarder, incoming, 0, error);
}

static bool apply_under_policy(ChangeApplier *changes, const Binding *binding, const IncomingChange *incoming,
                               const Change *change, GError **error)
{
    const Target *target = changes->applier->target;
    PolicyResult result = POLICY_APPLIED;

    if (!error_policy_apply(changes->policies, changes->applier, changes->discarder, incoming, &result, error)) {
        const TargetFailure failure = target->driver->failure(target);
        /* The driver cannot place a row that it has refused before writing it. */
        changes->has_failed_alone =
            failure.change.has_savepoint || (changes->plan->mode == APPLY_IN_ORDER && failure.change.sequence == 0);
        if (failure.change.has_savepoint && strcmp(failure.sqlstate, MISSING_ROW) == 0) {
            explain_missing_row(changes, binding, incoming, change, error);
        }
        return false;
    }
    if (result == POLICY_APPLIED) {
        return note_applied(changes, incoming, error);
    }
    if (result == POLICY_DISCARDED) {
        g_hash_table_add(changes->diverged, g_strdup(binding->layout.table->label));
        return true;
    }
    g_auto(WriteLabel) label = applier_label(changes->applier, incoming, incoming->record->kind, change);
    changes->has_failed_alone = true;
    error_set(
        error, ERROR_CONFLICT,
        "%s cannot overwrite the copy: it lacks some of the row's values or a firm key, or another row is in the way",
        label.subject);
    error_append_values(error, "%s", label.detail);
    oracle_table_hint_fill(binding->oracle, error);
    return error_hint(error, SKIP_HINT "%s", target->source);
}

/* Without `are_due`, they stay blocked if the copy refuses them. */
static bool write_blocked(ChangeApplier *changes, bool are_due, GError **error)
{
    bool are_written = false;

    if (changes->blocked.updates->len == 0) {
        return true;
    }
    bool ok = blocked_updates_write(&changes->blocked, changes->applier, &are_written, error);
    if (!are_written && !are_due) {
        return ok;
    }
    const FeedPlace place = changes->place;
    g_autoptr(GArray) updates = blocked_updates_take(&changes->blocked);
    g_autofree Change *change = g_new(Change, 1);

    /* If they are refused even together, some of them really break a constraint. */
    for (guint i = 0; ok && i < updates->len; i++) {
        const BlockedUpdate *update = &g_array_index(updates, BlockedUpdate, i);
        const IncomingChange incoming = {update->binding->target_table, &update->record, update->bytes,
                                         &changes->plan->position, false};
        changes->place = update->place;
        ok = are_written ? note_applied(changes, &incoming, error)
                         : record_read_change(&update->record, update->binding->layout.table, change, error) &&
                               apply_under_policy(changes, update->binding, &incoming, change, error);
    }
    changes->place = place;
    return ok;
}

bool change_apply_blocked(ChangeApplier *changes, GError **error)
{
    return write_blocked(changes, true, error);
}

/* Writes the update, or keeps it as blocked. Sets `*is_refused` if it has done neither. */
static bool try_update(ChangeApplier *changes, const Binding *binding, const IncomingChange *incoming,
                       const Change *change, bool *is_refused, GError **error)
{
    const Target *target = changes->applier->target;
    g_autoptr(GError) refusal = NULL;

    if (!applier_try(changes->applier, incoming, RECORD_UPDATE, change, &refusal, error)) {
        return false;
    }
    *is_refused =
        refusal != NULL && (strcmp(target->driver->failure(target).sqlstate, UNIQUE_VIOLATION) != 0 ||
                            !blocked_updates_add(&changes->blocked, binding, incoming->record, change, changes->place));
    return refusal == NULL ? note_applied(changes, incoming, error) : applier_undo(changes->applier, error);
}

static bool apply_carefully(ChangeApplier *changes, const Binding *binding, const IncomingChange *incoming,
                            const Change *change, GError **error)
{
    const Pb__Table *table = binding->layout.table;
    const bool may_block = incoming->record->kind == RECORD_UPDATE && row_has_whole_key(table, change->old_row) &&
                           row_has_whole_key(table, change->new_row);
    bool is_refused = true;

    if (blocked_updates_precede(&changes->blocked, binding, may_block ? change : NULL) &&
        !change_apply_blocked(changes, error)) {
        return false;
    }
    if (may_block && !try_update(changes, binding, incoming, change, &is_refused, error)) {
        return false;
    }
    /* It may be of a row under the key that a blocked update gives it. */
    if (may_block && is_refused && changes->blocked.updates->len > 0 &&
        !(change_apply_blocked(changes, error) && try_update(changes, binding, incoming, change, &is_refused, error))) {
        return false;
    }
    if (is_refused) {
        return apply_under_policy(changes, binding, incoming, change, error);
    }
    /* A feed does not mark the end of a statement, and the next one may need these rows as they should be. */
    return changes->blocked.updates->len > MAX_TRIED_EARLY || write_blocked(changes, false, error);
}

bool change_apply(ChangeApplier *changes, const Binding *binding, RecordKind kind, const Change *change, GError **error)
{
    const TransactionPlan *plan = changes->plan;
    const Pb__Table *table = binding->layout.table;
    Record record;

    if (!store_record(changes, table, kind, change, &record, error)) {
        return false;
    }
    const IncomingChange incoming = {binding->target_table, &record, changes->block, &plan->position, false};
    if (plan->is_skipped) {
        return add_discard(changes, &incoming, "", "the operator skipped its transaction", error);
    }
    if (kind != RECORD_TRUNCATE && applier_writes_alone(binding->target_table, plan->mode) &&
        (plan->has_failed || policies_exist_for(changes->policies, changes->applier->target->source, table))) {
        return apply_carefully(changes, binding, &incoming, change, error);
    }
    /* A large row must be gone before the next is read. */
    return applier_add(changes->applier, &incoming, plan->mode, error) && note_applied(changes, &incoming, error) &&
           (cursor_left(&record.whole) < BATCH_BYTES / 2 || applier_flush(changes->applier, error));
}

bool change_refuse(ChangeApplier *changes, const Binding *binding, RecordKind kind, const Change *change,
                   GError **failure, GError **error)
{
    const char *source = changes->applier->target->source;
    const bool is_discarded =
        error_is(*failure, ERROR_CONFLICT) &&
        policies_action(changes->policies, source, binding->layout.table, INEXACT_VALUE) == PB__ERROR_ACTION__DISCARD;
    g_autofree char *place = feed_place_text(&changes->place);
    /* A retry would write the feed's text as it is. With another load hash, it finds no table. */
    Pb__Table unfit = *binding->layout.table;
    TargetTable target_table = *binding->target_table;
    Record record;

    error_prefix(failure, "%s: ", place);
    if (!is_discarded && !changes->plan->is_skipped) {
        changes->has_failed_alone = true;
        error_hint(failure, SKIP_HINT "%s", source);
        return error_pass(error, failure);
    }
    unfit.load_hash++;
    target_table.table = &unfit;
    return store_record(changes, &unfit, kind, change, &record, error) &&
           add_discard(changes,
                       &(IncomingChange){&target_table, &record, changes->block, &changes->plan->position, false},
                       INEXACT_VALUE, (*failure)->message, error);
}
