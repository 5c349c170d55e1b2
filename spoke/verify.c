#include "spoke/verify.h"

#include "base/log.h"
#include "plan/generated_columns.h"
#include "plan/row_digest.h"
#include "plan/table.h"
#include "postgres/client/copy.h"
#include "postgres/client/quote.h"
#include "target/hints.h"
#include "target/postgres/session/table_owners.h"
#include "target/postgres/table/local_children.sql.h"
#include "target/postgres/verify_diff.h"

#include <inttypes.h>

/* The answer is one frame. */
enum {
    SAMPLE_KEYS = 10,
    SAMPLED_TABLES = 100,
    PROBLEM_BYTES = 1000
};

typedef struct {
    Pb__TableComparison *found; /* NULL unless the table is in the snapshot */
    const PgRelation *relation; /* while it has yet to be settled */
    Pb__Table *whole;           /* with its appended columns, if it has any */
    PgRelation *whole_target;   /* of that */
    Pb__Digest digest;
    bool has_digest;
} Entry;

typedef struct {
    TableStates *states;
    Target *target;
    bool repairs;
    Entry *entries; /* for each table of the plan */
    size_t unsettled;
    unsigned sampled;
    SnapshotReceiver *receiver;
    uint32_t index;         /* of the table that is being read */
    Difference *difference; /* of that table, or NULL while it is passed over */
    GString *record;
    Change change;
} Comparer;

static void settle(Comparer *comparer, Entry *entry)
{
    entry->relation = NULL;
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
    return pg_rollback(comparer->target, error);
}

static bool digest_row(void *context, const Value *row, GError **error)
{
    Comparer *comparer = context;
    Entry *entry = &comparer->entries[comparer->index];
    Record record;

    g_string_truncate(comparer->record, 0);
    record_write_row(comparer->record, RECORD_INSERT, 0, row, entry->relation->table->n_columns);
    Cursor cursor = cursor_over(comparer->record->str, comparer->record->len);
    if (!record_read(&cursor, &record, error)) {
        return false;
    }
    digest_add(&entry->digest, digest_hash(comparer->states->cut, record.body.at, cursor_left(&record.body)));
    return true;
}

/* A row that the source's encoding cannot spell fails this, and is then found among the rows. */
static bool digest_table(Comparer *comparer, uint32_t index, GError **error)
{
    Entry *entry = &comparer->entries[index];
    const PgRelation *relation = entry->relation;
    g_autoptr(GString) sql = g_string_new("COPY (SELECT ");
    g_autoptr(GError) failure = NULL;
    Database *database = pg_begin(comparer->target, error) ? pipeline_drain(comparer->target->pipeline, error) : NULL;

    for (size_t i = 0; i < relation->table->n_columns; i++) {
        g_string_append_printf(sql, "%s%s", i > 0 ? ", " : "", relation->columns[i].name);
    }
    g_string_append_printf(sql, " FROM %s%s) TO STDOUT (ENCODING %s)", relation->only, relation->name,
                           relation->encoding);
    comparer->index = index;
    entry->has_digest =
        database != NULL && copy_read(database, sql->str, relation->table->n_columns, digest_row, comparer, &failure);
    return database != NULL && roll_back_after(comparer, &failure, error);
}

static bool hides_inputs(const PgRelation *relation)
{
    bool hides = false;

    for (size_t i = 0; i < relation->table->n_map; i++) {
        const MapExpression *computation = &relation->mapping->computations[i];
        hides = hides || (!computation->is_immutable && computation->inputs->len > 0);
    }
    return hides;
}

/* The rows of a site's own child are not ours to remove, so they are no part of the difference. */
static bool check_children(Target *target, const PgRelation *relation, GError **error)
{
    enum {
        CHILD,
        PARENT,
        SCHEMA,
        NAME
    };
    g_autoptr(PGresult) children = pg_query(target, LOCAL_CHILDREN_SQL, PARAMETERS(bigint(relation->oid).text), error);

    for (int row = 0; row < PQntuples(children); row++) {
        const char *child = PQgetvalue(children, row, CHILD);
        g_autofree char *sql = g_strdup_printf("SELECT FROM ONLY %s LIMIT 1", child);
        g_autoptr(PGresult) rows = owners_check_named(target->database, PQgetvalue(children, row, SCHEMA),
                                                      PQgetvalue(children, row, NAME), error)
                                       ? pg_query(target, sql, NULL, error)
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
static const PgRelation *describe_table(Comparer *comparer, uint32_t index, GError **error)
{
    Entry *entry = &comparer->entries[index];
    const PgRelation *relation = table_states_need_target(comparer->states, index, error);

    if (relation == NULL || (relation->only[0] != '\0' && !check_children(comparer->target, relation, error))) {
        return NULL;
    }
    if (relation->table->n_appended == 0) {
        return relation;
    }
    entry->whole = table_with_appended(relation->table);
    if (pipeline_drain(comparer->target->pipeline, error) != NULL &&
        relation_describe(comparer->target->database, entry->whole, &entry->whole_target, error) &&
        entry->whole_target == NULL) {
        error_set(error, ERROR_RETRY, "%s is gone from the target", relation->table->label);
    }
    return entry->whole_target;
}

/* Whether the target's rows can be spelled as the snapshot's are. */
static bool has_every_column(const PgRelation *relation)
{
    bool has = relation->mapping == NULL;

    for (size_t i = 0; has && i < relation->table->n_columns; i++) {
        has = !relation->columns[i].is_skipped;
    }
    return has;
}

static bool meet_table(Comparer *comparer, uint32_t index, GError **error)
{
    Entry *entry = &comparer->entries[index];

    g_autoptr(GError) failure = NULL;

    if (comparer->states->entries[index].state != TABLE_LIVE &&
        !(comparer->repairs && table_states_lacks_only_rows(comparer->states, index))) {
        note_problem(entry->found, "it awaits a load");
        return true;
    }
    entry->relation = describe_table(comparer, index, &failure);
    if (entry->relation == NULL) {
        note_problem(entry->found, failure->message);
        return roll_back_after(comparer, &failure, error);
    }
    if (comparer->states->entries[index].is_diverged && hides_inputs(entry->relation)) {
        g_autofree char *command = resync_command(comparer->target->spoke, entry->relation->table);
        g_autofree char *problem =
            g_strconcat("its discards may concern a column that cannot be compared" HINT_LEAD, command, NULL);
        note_problem(entry->found, problem);
        entry->relation = NULL;
        return true;
    }
    for (uint32_t i = 0; i < relation_width(entry->relation); i++) {
        const PgColumn *column = &entry->relation->columns[i];
        if (column->computation != NULL && !column_is_comparable(column)) {
            MESSAGE_APPEND(entry->found, left_out, g_strdup(column->bare_name));
        }
    }
    comparer->unsettled++;
    return !has_every_column(entry->relation) || digest_table(comparer, index, error);
}

/* An awaiting table that equals the snapshot stands where the others do. */
static bool commit_table(Comparer *comparer, uint32_t index, GError **error)
{
    const Pb__TableComparison *found = comparer->entries[index].found;
    const bool is_exact =
        found->is_repaired || (found->missing == NULL && found->extra == NULL && found->changed == NULL);

    return (!is_exact || table_states_settle(comparer->states, index, error)) &&
           (comparer->states->entries[index].state == TABLE_LIVE ||
            table_states_set_state(comparer->states, index, TABLE_LIVE, error)) &&
           (!comparer->target->in_transaction || target_commit_in_place(comparer->target, error));
}

static bool take_digest(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    Comparer *comparer = context;

    if (record->kind != RECORD_DIGEST) {
        return snapshot_receiver_unexpected(record, error);
    }
    Pb__Digest *digest = record_table(record, comparer->states->cut->plan, error) != NULL
                             ? record_read_message(record, &pb__digest__descriptor, error)
                             : NULL;
    if (digest == NULL) {
        return false;
    }
    Entry *entry = &comparer->entries[record->table];
    const bool is_equal = entry->relation != NULL && entry->has_digest && digest_equal(digest, &entry->digest);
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
    log_info(comparer->target->who, "repairs %" PRIu64 " rows of %s", rows, found->table);
    found->is_repaired = true;
    return true;
}

/* Ends the work on the present table, after `*failure` unless that is NULL. */
static bool close_table(Comparer *comparer, GError **failure, GError **error)
{
    Entry *entry = &comparer->entries[comparer->index];

    g_clear_pointer(&comparer->difference, difference_free);
    settle(comparer, entry);
    comparer->receiver->has_enough = comparer->unsettled == 0;
    if (*failure == NULL) {
        return commit_table(comparer, comparer->index, error);
    }
    if (comparer->states->entries[comparer->index].state != TABLE_LIVE) {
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

    if (record_table(record, comparer->states->cut->plan, error) == NULL) {
        return false;
    }
    comparer->index = record->table;
    const PgRelation *relation = comparer->entries[record->table].relation;
    comparer->difference = relation != NULL ? difference_start(comparer->target, relation, &failure) : NULL;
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
        return snapshot_receiver_unexpected(record, error);
    }
    if (comparer->difference == NULL ||
        (record_read_change(record, comparer->entries[record->table].relation->table, &comparer->change, &failure) &&
         difference_add(comparer->difference, comparer->change.new_row, &failure))) {
        return true;
    }
    break_off_rows(comparer);
    return close_table(comparer, &failure, error);
}

static bool take_trail(Comparer *comparer, const SnapshotStop *stop, uint64_t name, SnapshotReceiver *receiver,
                       GError **error)
{
    comparer->receiver = receiver;
    if (!snapshot_receiver_take(receiver, stop, name, error)) {
        return false;
    }
    if (snapshot_receiver_outcome(receiver) == PB__SNAPSHOT_END__OUTCOME__COMPLETE) {
        return finish_table(comparer, error);
    }
    break_off_rows(comparer);
    return !comparer->target->in_transaction || pg_rollback(comparer->target, error);
}

static bool compare(Comparer *comparer, const SnapshotStop *stop, Pb__Comparison *comparison, GError **error)
{
    const Pb__Cut *cut = comparer->states->cut;
    g_auto(SnapshotReceiver) digests = {.visit = take_digest, .context = comparer};
    g_auto(SnapshotReceiver) rows = {.visit = take_row, .context = comparer};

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
    if (!take_trail(comparer, stop, digests_name(cut->snapshot), &digests, error)) {
        return false;
    }
    const bool needs_rows =
        comparer->unsettled > 0 && snapshot_receiver_outcome(&digests) == PB__SNAPSHOT_END__OUTCOME__COMPLETE;
    if (needs_rows && !take_trail(comparer, stop, cut->snapshot, &rows, error)) {
        return false;
    }
    const SnapshotReceiver *last = needs_rows ? &rows : &digests;
    if (snapshot_receiver_outcome(last) == PB__SNAPSHOT_END__OUTCOME__FAILED) {
        comparison->problem = g_strdup(last->end->cause);
    }
    if (comparer->unsettled == 0 || comparison->problem[0] != '\0') {
        CONNECTION_SEND(stop->conn, COMPARISON, comparison, comparison);
    }
    return true;
}

bool comparer_run(const SnapshotStop *stop, const Position *position, GError **error)
{
    TableStates *states = stop->states;
    g_autofree Comparer *comparer = g_new0(Comparer, 1);
    g_autofree Entry *entries = g_new0(Entry, states->cut->plan->n_tables + 1);
    g_autoptr(GString) record = g_string_new(NULL);
    g_autoptr(Pb__Comparison) comparison = MESSAGE_NEW(comparison);

    comparer->states = states;
    comparer->target = states->target;
    comparer->repairs = states->cut->purpose == PB__PURPOSE__REPAIR;
    comparer->entries = entries;
    comparer->record = record;
    comparison->source = g_strdup(states->target->source);
    comparison->snapshot = states->cut->snapshot;
    comparison->position = message_from_position(position);
    const bool sound = compare(comparer, stop, comparison, error);
    g_clear_pointer(&comparer->difference, difference_free);
    for (size_t i = 0; i < states->cut->plan->n_tables; i++) {
        g_clear_pointer(&entries[i].whole_target, relation_free);
        message_free(entries[i].whole);
    }
    if (!sound) {
        /* The next try finds the snapshot gone, and passes it by: a comparison never stops a spoke. */
        (*error)->code = ERROR_RETRY;
    }
    return sound || error_prefix(error, "comparing: ");
}
