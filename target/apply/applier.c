#include "target/apply/applier.h"

#include "base/text.h"
#include "target/error_hints.h"

#define SKIP_HINT "or skip this transaction: trailhub skip "

enum {
    SHOWN_COLUMNS = 8,
    SHOWN_BYTES = 60
};

const WriteLabel BATCH_LABEL = {.subject = "a batch"};

void write_label_clear(WriteLabel *label)
{
    g_free(label->subject);
    g_free(label->detail);
    g_free(label->hint);
    g_free(label->value_hint);
}

static void word_for_spoke(void *target, const IncomingChange *incoming, RecordKind kind, WriteLabel *label)
{
    const Pb__Table *table = incoming->target_table->table;
    const char *spoke = ((const Target *)target)->options->spoke;
    g_autofree char *resync = resync_command(spoke, table);

    label->subject = g_strdup_printf("%s of %s at " LSN_FORMAT, record_verb(kind), table->label,
                                     LSN_ARGUMENTS(incoming->position->lsn));
    label->hint =
        g_strconcat(table->key_is_loose ? "if two rows on the source share the key, fix that; otherwise " : "",
                    "fix the target, and the spoke goes on from here; or run: trailhub verify --repair ", spoke,
                    "\nor copy the table again: ", resync, "; " SKIP_HINT, spoke, NULL);
    /* A repair or a load would bring the same values, and would leave no transaction to skip. */
    label->value_hint = g_strconcat(
        "fix the target's constraint, column or trigger that refuses it, and run: trailhub wait\n" SKIP_HINT, spoke,
        NULL);
}

Applier *applier_new(Target *target, size_t batch_bytes)
{
    Applier *applier = g_new0(Applier, 1);

    applier->target = target;
    applier->word = word_for_spoke;
    applier->word_context = target;
    applier->batch = batch_new(batch_bytes);
    applier->single = batch_new(1);
    return applier;
}

void applier_free(Applier *applier)
{
    batch_free(applier->single);
    batch_free(applier->batch);
    g_free(applier);
}

static bool write_and_clear(Target *target, Batch *batch, const WriteLabel *label, GError **error)
{
    const bool ok =
        batch_contradicts_itself(batch)
            ? error_set(error, ERROR_CONFLICT, "a change's old values differ from an earlier one's new values")
            : batch_tables(batch)->len == 0 || target->driver->apply(target, batch, BATCH_READY, label, error);

    batch_clear(batch);
    return ok;
}

bool applier_flush(Applier *applier, GError **error)
{
    return write_and_clear(applier->target, applier->batch, &BATCH_LABEL, error);
}

static char *describe_identity(const TargetTable *target_table, const Value *row)
{
    const Pb__Table *table = target_table->table;
    const size_t count = table->n_key > 0 ? table->n_key : target_table->identity->len;
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < MIN(count, SHOWN_COLUMNS); i++) {
        const uint32_t column = index_at(target_table->identity, i);
        const Value *value = &row[column];
        g_string_append_printf(text, "%s%s = %.*s%s", i > 0 ? ", " : " (", table->columns[column]->name,
                               (int)MIN(value->kind == VALUE_TEXT ? value->length : UINT32_MAX, SHOWN_BYTES),
                               value->kind == VALUE_TEXT ? value->text : "NULL",
                               value->length > SHOWN_BYTES ? "..." : "");
    }
    g_string_append(text, count > SHOWN_COLUMNS ? ", ...)" : text->len > 0 ? ")" : "");
    return g_string_free(text, FALSE);
}

WriteLabel applier_label(const Applier *applier, const IncomingChange *incoming, RecordKind kind, const Change *change)
{
    const Value *row = kind == RECORD_INSERT ? change->new_row : change->old_row;
    WriteLabel label = {
        .detail = kind != RECORD_TRUNCATE ? describe_identity(incoming->target_table, row) : NULL,
        .change = {incoming->position->sequence, incoming->record->table, false},
    };

    applier->word(applier->word_context, incoming, kind, &label);
    return label;
}

bool applier_writes_alone(const TargetTable *target_table, ApplyMode mode)
{
    return mode == APPLY_IN_ORDER || target_table->keeps_order ||
           (mode == APPLY_INDEXED_IN_ORDER && target_table->has_key_index);
}

static bool write_alone(Applier *applier, const IncomingChange *incoming, RecordKind kind, const Change *change,
                        bool has_savepoint, GError **error)
{
    g_auto(WriteLabel) label = applier_label(applier, incoming, kind, change);

    label.change.has_savepoint = has_savepoint;
    batch_add(applier->single, incoming->target_table, kind, change, incoming->records);
    ((TableBatch *)batch_tables(applier->single)->pdata[0])->replaces = incoming->replaces;
    return write_and_clear(applier->target, applier->single, &label, error);
}

static bool check_new_row(Target *target, const TargetTable *target_table, RecordKind kind, const Change *change,
                          GError **error)
{
    return !target_table->checks_rows || kind == RECORD_DELETE ||
           target->driver->check_row(target, target_table, change->new_row, error);
}

bool applier_add(Applier *applier, const IncomingChange *incoming, ApplyMode mode, GError **error)
{
    Target *target = applier->target;
    const TargetTable *target_table = incoming->target_table;
    const RecordKind kind = incoming->record->kind;
    Change *change = &applier->change;

    if (kind == RECORD_TRUNCATE) {
        g_auto(WriteLabel) label = applier_label(applier, incoming, kind, change);
        return applier_flush(applier, error) &&
               target->driver->truncate(target, target_table, incoming->record->body, &label, error);
    }
    if (!record_read_change(incoming->record, target_table->table, change, error) ||
        !check_new_row(target, target_table, kind, change, error) ||
        ((mode == APPLY_IN_ORDER || target_table->keeps_order) && !applier_flush(applier, error))) {
        return false;
    }
    if (applier_writes_alone(target_table, mode)) {
        return write_alone(applier, incoming, kind, change, false, error);
    }
    const bool is_full = batch_is_full(applier->batch);
    applier->was_full |= is_full;
    if ((is_full ||
         (target_table->may_share_keys && batch_has_moved_row(applier->batch, target_table, kind, change))) &&
        !applier_flush(applier, error)) {
        return false;
    }
    batch_add(applier->batch, target_table, kind, change, incoming->records);
    return true;
}

static bool begin_try(Applier *applier, GError **error)
{
    return applier_flush(applier, error) && applier->target->driver->savepoint(applier->target, SAVEPOINT_SET, error);
}

/* `*failure` is set if the write has failed already. This takes it over. */
static bool end_try(Target *target, GError **failure, GError **refusal, GError **error)
{
    if (*failure == NULL && target->driver->wait(target, failure)) {
        return target->driver->savepoint(target, SAVEPOINT_RELEASE, error);
    }
    /* The failure may be that of an earlier write. */
    if (!target->driver->failure(target).change.has_savepoint || error_is(*failure, ERROR_RETRY)) {
        return error_pass(error, failure);
    }
    *refusal = g_steal_pointer(failure);
    return true;
}

bool applier_try(Applier *applier, const IncomingChange *incoming, RecordKind kind, const Change *change,
                 GError **refusal, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (!begin_try(applier, error)) {
        return false;
    }
    if (!check_new_row(applier->target, incoming->target_table, kind, change, refusal)) {
        return true;
    }
    write_alone(applier, incoming, kind, change, true, &failure);
    return end_try(applier->target, &failure, refusal, error);
}

bool applier_try_batch(Applier *applier, Batch *batch, GError **refusal, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (!begin_try(applier, error)) {
        return false;
    }
    write_and_clear(applier->target, batch, &(WriteLabel){BATCH_LABEL.subject, .change.has_savepoint = true}, &failure);
    return end_try(applier->target, &failure, refusal, error);
}

bool applier_undo(Applier *applier, GError **error)
{
    return applier->target->driver->savepoint(applier->target, SAVEPOINT_ROLL_BACK, error);
}
