#include "spoke/comparer.h"

#include "base/log.h"
#include "postgres/copy.h"
#include "postgres/quote.h"
#include "proto/appended.h"
#include "proto/digest.h"
#include "proto/projection.h"
#include "spoke/difference.h"
#include "spoke/hints.h"
#include "spoke/own_children.sql.h"
#include "spoke/owners.h"

#include <inttypes.h>

/* The answer is one frame. */
enum {
    SAMPLE_KEYS = 10,
    SAMPLED_TABLES = 100,
    PROBLEM_BYTES = 1000
};

typedef struct {
    Pb__TableComparison *found; /* NULL unless the table is in the snapshot */
    const Target *target;       /* while it has yet to be settled */
    Pb__Table *whole;           /* with its appended columns, if it has any */
    Target *whole_target;       /* of that */
    Pb__Digest digest;
    bool has_digest;
} Entry;

typedef struct {
    Roster *roster;
    Ledger *ledger;
    bool repairs;
    Entry *entries; /* for each table of the plan */
    size_t unsettled;
    unsigned sampled;
    Delivery *delivery;
    uint32_t index;         /* of the table that is being read */
    Difference *difference; /* of that table, or NULL while it is passed over */
    GString *record;
    Change change;
} Comparer;

static void settle(Comparer *comparer, Entry *entry)
{
    entry->target = NULL;
    comparer->unsettled--;
}

static void note_problem(Pb__TableComparison *found, const char *problem)
{
    message_take_text(&found->problem, g_strndup(problem, PROBLEM_BYTES));
}

/* One table's failure concerns no other, unless it has taken the connection with it. */
static bool roll_back_after(Comparer *comparer, GError **failure, GError **error)
{
    if (error_is(*failure, ERROR_RETRY) || error_is(*failure, ERROR_CORRUPT)) {
        return error_pass(error, failure);
    }
    return ledger_rollback(comparer->ledger, error);
}

static bool digest_row(void *context, const Value *row, GError **error)
{
    Comparer *comparer = context;
    Entry *entry = &comparer->entries[comparer->index];
    Record record;

    g_string_truncate(comparer->record, 0);
    record_write_row(comparer->record, RECORD_INSERT, 0, row, entry->target->table->n_columns);
    Cursor cursor = cursor_over(comparer->record->str, comparer->record->len);
    if (!record_read(&cursor, &record, error)) {
        return false;
    }
    digest_add(&entry->digest, digest_hash(comparer->roster->cut, record.body.at, cursor_left(&record.body)));
    return true;
}

/* A row that the source's encoding cannot spell fails this, and is then found among the rows. */
static bool digest_table(Comparer *comparer, uint32_t index, GError **error)
{
    Entry *entry = &comparer->entries[index];
    const Target *target = entry->target;
    g_autoptr(GString) sql = g_string_new("COPY (SELECT ");
    g_autoptr(GError) failure = NULL;
    Database *database =
        ledger_begin(comparer->ledger, error) ? pipeline_drain(comparer->ledger->pipeline, error) : NULL;

    for (size_t i = 0; i < target->table->n_columns; i++) {
        g_string_append_printf(sql, "%s%s", i > 0 ? ", " : "", target->columns[i].name);
    }
    g_string_append_printf(sql, " FROM %s%s) TO STDOUT (ENCODING %s)", target->only, target->name, target->encoding);
    comparer->index = index;
    entry->has_digest =
        database != NULL && copy_read(database, sql->str, target->table->n_columns, digest_row, comparer, &failure);
    return database != NULL && roll_back_after(comparer, &failure, error);
}

static bool hides_inputs(const Target *target)
{
    bool hides = false;

    for (size_t i = 0; i < target->table->n_map; i++) {
        const Computation *computation = &target->mapping->computations[i];
        hides = hides || (!computation->is_immutable && computation->inputs->len > 0);
    }
    return hides;
}

/* The rows of a site's own child are not ours to remove, so they are no part of the difference. */
static bool check_children(Ledger *ledger, const Target *target, GError **error)
{
    enum {
        CHILD,
        PARENT,
        SCHEMA,
        NAME
    };
    g_autoptr(PGresult) children = ledger_query(ledger, OWN_CHILDREN_SQL, PARAMETERS(bigint(target->oid).text), error);

    for (int row = 0; row < PQntuples(children); row++) {
        const char *child = PQgetvalue(children, row, CHILD);
        g_autofree char *sql = g_strdup_printf("SELECT FROM ONLY %s LIMIT 1", child);
        g_autoptr(PGresult) rows = owners_check_named(ledger->database, PQgetvalue(children, row, SCHEMA),
                                                      PQgetvalue(children, row, NAME), error)
                                       ? ledger_query(ledger, sql, NULL, error)
                                       : NULL;
        if (rows == NULL) {
            return false;
        }
        if (PQntuples(rows) > 0) {
            error_set(error, ERROR_PROBLEM,
                      "a SELECT of it on the target also returns the rows of its child %s, which is not replicated",
                      child);
            return error_hint(error, "on the target: ALTER TABLE %s NO INHERIT %s", child,
                              PQgetvalue(children, row, PARENT));
        }
    }
    return children != NULL;
}

/* The table as the snapshot's rows have it. */
static const Target *describe_table(Comparer *comparer, uint32_t index, GError **error)
{
    Entry *entry = &comparer->entries[index];
    const Target *target = roster_need_target(comparer->roster, index, error);

    if (target == NULL || (target->only[0] != '\0' && !check_children(comparer->ledger, target, error))) {
        return NULL;
    }
    if (target->table->n_appended == 0) {
        return target;
    }
    entry->whole = table_with_appended(target->table);
    if (pipeline_drain(comparer->ledger->pipeline, error) != NULL &&
        target_describe(comparer->ledger->database, entry->whole, &entry->whole_target, error) &&
        entry->whole_target == NULL) {
        error_set(error, ERROR_RETRY, "%s is gone from the target", target->table->label);
    }
    return entry->whole_target;
}

/* Whether the target's rows can be spelled as the snapshot's are. */
static bool has_every_column(const Target *target)
{
    bool has = target->mapping == NULL;

    for (size_t i = 0; has && i < target->table->n_columns; i++) {
        has = !target->columns[i].is_passed_over;
    }
    return has;
}

static bool meet_table(Comparer *comparer, uint32_t index, GError **error)
{
    Entry *entry = &comparer->entries[index];

    g_autoptr(GError) failure = NULL;

    if (comparer->roster->entries[index].state != TABLE_LIVE &&
        !(comparer->repairs && roster_lacks_only_rows(comparer->roster, index))) {
        note_problem(entry->found, "it awaits a load");
        return true;
    }
    entry->target = describe_table(comparer, index, &failure);
    if (entry->target == NULL) {
        note_problem(entry->found, failure->message);
        return roll_back_after(comparer, &failure, error);
    }
    if (comparer->roster->entries[index].is_diverged && hides_inputs(entry->target)) {
        g_autofree char *command = resync_command(comparer->ledger->spoke, entry->target->table);
        g_autofree char *problem =
            g_strconcat("its discards may concern a column that cannot be compared" HINT_LEAD, command, NULL);
        note_problem(entry->found, problem);
        entry->target = NULL;
        return true;
    }
    for (uint32_t i = 0; i < target_width(entry->target); i++) {
        const TargetColumn *column = &entry->target->columns[i];
        if (column->computation != NULL && !column_is_comparable(column)) {
            MESSAGE_APPEND(entry->found, left_out, g_strdup(column->bare_name));
        }
    }
    comparer->unsettled++;
    return !has_every_column(entry->target) || digest_table(comparer, index, error);
}

/* An awaiting table that equals the snapshot stands where the others do. */
static bool commit_table(Comparer *comparer, uint32_t index, GError **error)
{
    const Pb__TableComparison *found = comparer->entries[index].found;
    const bool is_exact =
        found->is_repaired || (found->missing == NULL && found->extra == NULL && found->changed == NULL);

    return (!is_exact || roster_settle(comparer->roster, index, error)) &&
           (comparer->roster->entries[index].state == TABLE_LIVE ||
            roster_set_state(comparer->roster, index, TABLE_LIVE, error)) &&
           (!comparer->ledger->in_transaction || ledger_commit_in_place(comparer->ledger, error));
}

static bool take_digest(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    Comparer *comparer = context;

    if (record->kind != RECORD_DIGEST) {
        return delivery_unexpected(record, error);
    }
    Pb__Digest *digest = record_table(record, comparer->roster->cut->plan, error) != NULL
                             ? record_read_message(record, &pb__digest__descriptor, error)
                             : NULL;
    if (digest == NULL) {
        return false;
    }
    Entry *entry = &comparer->entries[record->table];
    const bool is_equal = entry->target != NULL && entry->has_digest && digest_equal(digest, &entry->digest);
    message_free(digest);
    if (is_equal) {
        entry->found->rows = entry->digest.rows;
        settle(comparer, entry);
    }
    return !is_equal || commit_table(comparer, record->table, error);
}

static uint64_t rows_of(const Pb__Discrepancy *discrepancy)
{
    return discrepancy != NULL ? discrepancy->rows : 0;
}

static bool find_and_mend(Comparer *comparer, Pb__TableComparison *found, GError **error)
{
    if (!difference_end_rows(comparer->difference, error) ||
        !difference_find(comparer->difference, comparer->sampled < SAMPLED_TABLES ? SAMPLE_KEYS : 0, found, error)) {
        return false;
    }
    const uint64_t rows = rows_of(found->missing) + rows_of(found->extra) + rows_of(found->changed);
    comparer->sampled += rows > 0;
    if (rows == 0 || !comparer->repairs) {
        return true;
    }
    if (!difference_mend(comparer->difference, error)) {
        return error_prefix(error, "it cannot be repaired: ");
    }
    log_info(comparer->ledger->who, "repairs %" PRIu64 " rows of %s", rows, found->table);
    found->is_repaired = true;
    return true;
}

/* Ends the work on the present table, after `*failure` unless that is NULL. */
static bool close_table(Comparer *comparer, GError **failure, GError **error)
{
    Entry *entry = &comparer->entries[comparer->index];

    g_clear_pointer(&comparer->difference, difference_free);
    settle(comparer, entry);
    comparer->delivery->has_enough = comparer->unsettled == 0;
    if (*failure == NULL) {
        return commit_table(comparer, comparer->index, error);
    }
    if (comparer->roster->entries[comparer->index].state != TABLE_LIVE) {
        error_hint(failure, "it is loaded afresh instead, for which `trailhub wait` waits");
    }
    note_problem(entry->found, (*failure)->message);
    return roll_back_after(comparer, failure, error);
}

static bool finish_table(Comparer *comparer, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (comparer->difference == NULL) {
        return true;
    }
    find_and_mend(comparer, comparer->entries[comparer->index].found, &failure);
    return close_table(comparer, &failure, error);
}

static bool start_table(Comparer *comparer, const Record *record, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (record_table(record, comparer->roster->cut->plan, error) == NULL) {
        return false;
    }
    comparer->index = record->table;
    const Target *target = comparer->entries[record->table].target;
    comparer->difference = target != NULL ? difference_start(comparer->ledger, target, &failure) : NULL;
    return failure == NULL || close_table(comparer, &failure, error);
}

/* Frees the connection, whatever the server makes of the rows so far. */
static void break_off_rows(const Comparer *comparer)
{
    g_autoptr(GError) ignored = NULL;

    if (comparer->difference != NULL) {
        difference_end_rows(comparer->difference, &ignored);
    }
}

static bool take_row(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    Comparer *comparer = context;
    g_autoptr(GError) failure = NULL;

    if (record->kind == RECORD_DEFINITION) {
        return finish_table(comparer, error) && start_table(comparer, record, error);
    }
    if (record->kind != RECORD_INSERT || record->table != comparer->index) {
        return delivery_unexpected(record, error);
    }
    if (comparer->difference == NULL ||
        (record_read_change(record, comparer->entries[record->table].target->table, &comparer->change, &failure) &&
         difference_add(comparer->difference, comparer->change.new_row, &failure))) {
        return true;
    }
    break_off_rows(comparer);
    return close_table(comparer, &failure, error);
}

static bool take_trail(Comparer *comparer, const Halt *halt, uint64_t name, Delivery *delivery, GError **error)
{
    comparer->delivery = delivery;
    if (!delivery_take(delivery, halt, name, error)) {
        return false;
    }
    if (delivery_outcome(delivery) == PB__SNAPSHOT_END__OUTCOME__COMPLETE) {
        return finish_table(comparer, error);
    }
    break_off_rows(comparer);
    return !comparer->ledger->in_transaction || ledger_rollback(comparer->ledger, error);
}

static bool compare(Comparer *comparer, const Halt *halt, Pb__Comparison *comparison, GError **error)
{
    const Pb__Cut *cut = comparer->roster->cut;
    g_auto(Delivery) digests = {.visit = take_digest, .context = comparer};
    g_auto(Delivery) rows = {.visit = take_row, .context = comparer};

    for (uint32_t i = 0; i < cut->plan->n_tables; i++) {
        if (!cut->plan->tables[i]->is_in_snapshot) {
            continue;
        }
        Pb__TableComparison *found = comparer->entries[i].found = MESSAGE_NEW(table_comparison);
        found->table = g_strdup(table_source(cut->plan->tables[i]).label);
        MESSAGE_APPEND(comparison, tables, found);
        if (!meet_table(comparer, i, error)) {
            return false;
        }
    }
    if (!take_trail(comparer, halt, digests_name(cut->snapshot), &digests, error)) {
        return false;
    }
    const bool needs_rows =
        comparer->unsettled > 0 && delivery_outcome(&digests) == PB__SNAPSHOT_END__OUTCOME__COMPLETE;
    if (needs_rows && !take_trail(comparer, halt, cut->snapshot, &rows, error)) {
        return false;
    }
    const Delivery *last = needs_rows ? &rows : &digests;
    if (delivery_outcome(last) == PB__SNAPSHOT_END__OUTCOME__FAILED) {
        comparison->problem = g_strdup(last->end->cause);
    }
    if (comparer->unsettled == 0 || comparison->problem[0] != '\0') {
        LINK_SEND(halt->link, COMPARISON, comparison, comparison);
    }
    return true;
}

bool comparer_run(const Halt *halt, const Position *position, GError **error)
{
    Roster *roster = halt->roster;
    g_autofree Comparer *comparer = g_new0(Comparer, 1);
    g_autofree Entry *entries = g_new0(Entry, roster->cut->plan->n_tables + 1);
    g_autoptr(GString) record = g_string_new(NULL);
    g_autoptr(Pb__Comparison) comparison = MESSAGE_NEW(comparison);

    comparer->roster = roster;
    comparer->ledger = roster->ledger;
    comparer->repairs = roster->cut->purpose == PB__PURPOSE__REPAIR;
    comparer->entries = entries;
    comparer->record = record;
    comparison->source = g_strdup(roster->ledger->source);
    comparison->snapshot = roster->cut->snapshot;
    comparison->position = message_from_position(position);
    const bool sound = compare(comparer, halt, comparison, error);
    g_clear_pointer(&comparer->difference, difference_free);
    for (size_t i = 0; i < roster->cut->plan->n_tables; i++) {
        g_clear_pointer(&entries[i].whole_target, target_free);
        message_free(entries[i].whole);
    }
    if (!sound) {
        /* The next try finds the snapshot gone, and passes it by: a comparison never stops a spoke. */
        (*error)->code = ERROR_RETRY;
    }
    return sound || error_prefix(error, "comparing: ");
}
