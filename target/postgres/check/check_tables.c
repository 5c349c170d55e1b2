#include "target/postgres/check/check_context.h"

#include "base/clock.h"
#include "plan/table.h"
#include "postgres/client/quote.h"
#include "postgres/definition/definition_adapt.h"
#include "proto/message.h"
#include "target/postgres/ddl/generated_columns.h"
#include "target/postgres/session/table_owners.h"
#include "target/postgres/state/stored_tables.h"
#include "target/postgres/table/describe.h"
#include "target/postgres/table/local_rows.h"

static void check_key_index(const TargetCheck *check, const PgRelation *relation)
{
    const Pb__Table *table = relation->base.table;
    g_autofree char *columns = relation_key_list(relation);

    if (relation->base.key_count > 0 && !relation->base.has_key_index) {
        finding_no_index(check->report, table->label, "batch", "", table->label, columns);
    }
}

static bool is_pending(GHashTable *pending, const char *column)
{
    return column != NULL && g_hash_table_contains(pending, column);
}

static void report_mismatches(const TargetCheck *check, const PgRelation *relation, GHashTable *pending, bool is_fed)
{
    Finding *last = NULL;

    for (guint i = 0; i < relation->mismatches->len; i++) {
        const GError *mismatch = relation->mismatches->pdata[i];
        if (!is_pending(pending, g_hash_table_lookup(relation->mismatch_columns, mismatch))) {
            last = finding_mismatch(check->report, mismatch);
        }
    }
    if (last != NULL && is_fed && relation->base.may_have_lost_values) {
        finding_remedy_resync(check->report, last, relation->base.table);
    }
}

static void check_columns(const TargetCheck *check, const PgRelation *relation, GHashTable *pending)
{
    const Pb__Table *table = relation->base.table;

    for (size_t i = 0; i < table->n_columns; i++) {
        const PgColumn *column = &relation->columns[i];
        if (column->is_narrower && !is_pending(pending, column->name)) {
            Finding *finding =
                finding_narrower(check->report, table, column->name, column->exact_type, table->columns[i]->base_type);
            finding_remedy(finding, STRICTER_REMEDY ", on the target:");
            finding_sql(finding, "ALTER TABLE %s ALTER COLUMN %s TYPE %s", table->label, column->name,
                        table->columns[i]->base_type);
        }
    }
    for (guint i = 0; i < relation->unfilled->len; i++) {
        const char *column = relation->unfilled->pdata[i];
        if (is_pending(pending, column)) {
            continue;
        }
        finding_remedy(finding_unfilled(check->report, &relation->base, column),
                       "give it a default, or run on the target: ALTER TABLE %s ALTER COLUMN %s DROP NOT NULL",
                       table->label, column);
    }
}

static bool check_generated(const TargetCheck *check, const Pb__Table *table, const Pb__TableDefinition *definition,
                            GError **error)
{
    Database *database = check->database;
    g_autoptr(GError) failure = NULL;

    if (!database_execute(database, CHECK_STEP_SQL, NULL, error)) {
        return false;
    }
    database->sqlstate[0] = '\0';
    if (generated_check(database, table, definition, &failure)) {
        return true;
    }
    if (!error_is(failure, ERROR_PROBLEM) || database_failed_with(database, INSUFFICIENT_PRIVILEGE) ||
        database_failed_with(database, QUERY_CANCELED)) {
        return check_skip_unreadable(check, table->label, &failure, error);
    }
    finding_mismatch(check->report, failure);
    return true;
}

static bool check_rows(const TargetCheck *check, const PgRelation *relation, GError **error)
{
    g_autoptr(GError) failure = NULL;
    bool has_rows = false;
    const bool is_read = database_execute(check->database, CHECK_STEP_SQL, NULL, &failure) &&
                         local_rows_exist(check->database, relation, &has_rows, &failure);

    if (has_rows) {
        finding_occupied(check->report, relation->base.table);
    }
    return is_read || check_skip_unreadable(check, relation->base.table->label, &failure, error);
}

/* Whether the source's column is still as the stored definition has it. */
static bool is_unchanged(const Pb__Table *table, const Pb__TableDefinition *generated_definitions,
                         const Pb__TableDefinition *stored, const Pb__ColumnDefinition *column)
{
    const bool is_unsent = table_is_unsent_column(table, column->name);
    const Pb__ColumnDefinition *generated =
        generated_definitions != NULL ? definition_find_column(generated_definitions, column->name) : NULL;
    bool has_same_type = is_unsent;

    for (size_t i = 0; i < table->n_columns; i++) {
        const Pb__Column *now = table->columns[i];
        if (strcmp(now->name, column->name) == 0) {
            has_same_type =
                strcmp(now->type, column->type) == 0 && (stored->oid != table->oid || now->attnum == column->attnum);
        }
    }
    /* A spoke may have made a plain column of a generated one whose values are sent. */
    const bool has_same_expression = column->generation[0] == '\0'
                                         ? !is_unsent
                                         : generated != NULL && strcmp(generated->generation, column->generation) == 0;
    return has_same_type && (stored->lacks_defaults || has_same_expression);
}

/* Adds the old and new quoted names of the columns that the source has changed, and that the spoke has yet to alter. */
static bool find_pending(const TargetCheck *check, const Pb__Table *table,
                         const Pb__TableDefinition *generated_definitions, GHashTable *pending, GError **error)
{
    g_autoptr(Pb__TableDefinition) stored = NULL;
    const bool ok = !check->has_target_state || check->report->spoke->halts_on_ddl ||
                    (database_execute(check->database, CHECK_RESET_SQL, NULL, error) &&
                     stored_definition_query(check->database, table->label, &stored, error));

    if (stored == NULL) {
        return ok;
    }
    for (size_t i = 0; i < table->n_columns; i++) {
        g_hash_table_add(pending, quoted_identifier(table->columns[i]->name));
    }
    /* The stored definition of a table that was adopted without a load has no generated columns. */
    for (size_t i = 0; !stored->lacks_defaults && i < table->n_unsent; i++) {
        g_hash_table_add(pending, quoted_identifier(table->unsent[i]));
    }
    for (size_t i = 0; i < stored->n_columns; i++) {
        const Pb__ColumnDefinition *column = stored->columns[i];
        g_autofree char *name = quoted_identifier(column->name);
        /* The spoke never alters a column that a map fills. */
        if (column->attnum == 0 || table_mapped_column(table, column->name) != NULL ||
            is_unchanged(table, generated_definitions, stored, column)) {
            g_hash_table_remove(pending, name);
        } else {
            g_hash_table_add(pending, g_steal_pointer(&name));
        }
    }
    return true;
}

/* A generated column is skipped while it, or a column that it reads, has a pending change. The load compares it. */
static bool has_pending_generated(const Pb__TableDefinition *source, GHashTable *pending)
{
    bool has = false;

    for (size_t i = 0; i < source->n_columns; i++) {
        const Pb__ColumnDefinition *column = source->columns[i];
        for (size_t k = 0; column->generation[0] != '\0' && k <= column->n_inputs; k++) {
            g_autofree char *name = quoted_identifier(k < column->n_inputs ? column->inputs[k] : column->name);
            has = has || is_pending(pending, name);
        }
    }
    return has;
}

static bool check_table(const TargetCheck *check, const SourceToCheck *incoming, const PgRelation *relation,
                        GError **error)
{
    const char *fed_by =
        check->table_sources != NULL ? g_hash_table_lookup(check->table_sources, GUINT_TO_POINTER(relation->oid)) : "";
    const Pb__TableDefinition *generated_definitions =
        g_hash_table_lookup(incoming->summary->generated_definitions, relation->base.table);
    const bool may_differ =
        relation->mismatches->len > 0 || relation->unfilled->len > 0 || generated_definitions != NULL;
    const bool is_fed = g_strcmp0(fed_by, incoming->configured->name) == 0;
    g_autoptr(GHashTable) pending = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    check->database->deadline_ms = clock_ms() + CHECK_ANSWER_MS;
    if (may_differ && is_fed && !find_pending(check, relation->base.table, generated_definitions, pending, error)) {
        return false;
    }
    if (fed_by != NULL && fed_by[0] != '\0' && strcmp(fed_by, incoming->configured->name) != 0) {
        finding_other_source(check->report, relation->base.table, fed_by, "trailhub.");
    }
    report_mismatches(check, relation, pending, is_fed);
    if (!relation->is_table) {
        return true;
    }
    check_columns(check, relation, pending);
    check_key_index(check, relation);
    return (generated_definitions == NULL || has_pending_generated(generated_definitions, pending) ||
            check_generated(check, relation->base.table, generated_definitions, error)) &&
           (fed_by != NULL || check->report->spoke->load != PB__LOAD_POLICY__REFUSE ||
            check_rows(check, relation, error));
}

static bool check_constraints(const TargetCheck *check, const SourceSummary *summary, GError **error)
{
    enum {
        LABEL,
        WHAT,
        STATEMENT
    };
    g_autoptr(GError) failure = NULL;
    g_autoptr(PGresult) stricter = source_summary_find_stricter(summary, check->database, &failure);

    for (int row = 0; row < PQntuples(stricter); row++) {
        Finding *finding =
            finding_stricter(check->report, PQgetvalue(stricter, row, LABEL), PQgetvalue(stricter, row, WHAT));
        finding_remedy(finding, STRICTER_REMEDY ", on the target:");
        finding_sql(finding, "%s", PQgetvalue(stricter, row, STATEMENT));
    }
    return stricter != NULL || check_skip_unreadable(check, "a constraint", &failure, error);
}

bool check_tables(const TargetCheck *check, const SourceToCheck *incoming, GError **error)
{
    const GPtrArray *tables = incoming->summary->tables;
    g_autoptr(GHashTable) unsafe = table_owners_find(check->database, tables, check->place, check->findings, error);
    g_autoptr(GPtrArray) relations = unsafe == NULL ? NULL : relation_describe_all(check->database, tables, error);
    bool ok = relations != NULL && (relations->len == 0 || check_constraints(check, incoming->summary, error));

    for (guint i = 0; ok && i < relations->len; i++) {
        const PgRelation *relation = relations->pdata[i];
        ok = g_hash_table_contains(unsafe, GUINT_TO_POINTER(relation->oid)) ||
             check_table(check, incoming, relation, error);
    }
    return ok && check_types(check, incoming->summary, relations, error) &&
           database_execute(check->database, CHECK_RESET_SQL, NULL, error);
}
