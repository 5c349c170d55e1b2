#include "target/sql/check/sql_check_table.h"

#include "plan/table.h"
#include "target/check/target_findings.h"
#include "target/sql/catalog/sql_names.h"
#include "target/sql/state/sql_table_states.h"
#include "target/sql/table/sql_table.h"
#include "target/sql/table/sql_table_hints.h"
#include "target/sql/table/sql_table_match.h"

#include <inttypes.h>

typedef struct {
    const Dialect *dialect;
    const TargetReport *report;
    const SqlTable *table;
    const GPtrArray *source_uniques;
    bool is_fed;                 /* by this source */
    const Pb__SqlLayout *layout; /* NULL unless the spoke follows the source's changes to this table */
} TableCheck;

/* Whether the source has added or changed the column, and the spoke has yet to follow. */
static bool is_pending(const TableCheck *check, const Pb__Column *column)
{
    if (check->layout == NULL || column == NULL) {
        return false;
    }
    const Pb__SqlLayoutColumn *known = sql_layout_column_of(check->layout, check->table->base.table, column);
    return known == NULL || strcmp(known->source_type, column->base_type) != 0;
}

/* For a column that the source lacks. */
static bool will_be_dropped(const TableCheck *check, const SqlColumnInfo *column)
{
    for (size_t i = 0; check->layout != NULL && i < check->layout->n_columns; i++) {
        if (sql_names_equal(check->dialect, check->layout->columns[i]->name, column->name)) {
            return true;
        }
    }
    return false;
}

static void report_mismatches(const TableCheck *check)
{
    const SqlTable *table = check->table;
    Finding *last = NULL;

    for (guint i = 0; i < table->mismatches->len; i++) {
        if (!is_pending(check, g_hash_table_lookup(table->mismatch_columns, table->mismatches->pdata[i]))) {
            last = finding_mismatch(check->report, table->mismatches->pdata[i]);
        }
    }
    if (last != NULL && check->is_fed && table->base.may_have_lost_values) {
        finding_remedy_resync(check->report, last, table->base.table);
    }
}

static void advise_column(const TableCheck *check, Finding *finding, const char *lead, const SqlColumnInfo *column,
                          ColumnFix fix)
{
    g_autofree char *hint = sql_hint_fix_column(check->dialect, check->table, column, fix);

    finding_remedy(finding, "%s %s", lead, hint);
}

/* MariaDB's `text` has a limit, and the source's has none. */
static char *type_with_limit(const SqlColumnInfo *column)
{
    return column->max_bytes > 0 && strchr(column->declared, '(') == NULL
               ? g_strdup_printf("%s (%" PRId64 " bytes)", column->declared, column->max_bytes)
               : g_strdup(column->declared);
}

static void check_written_columns(const TableCheck *check)
{
    const SqlTable *table = check->table;
    const Pb__Table *source = table->base.table;

    for (guint i = 0; i < table->written->len; i++) {
        const uint32_t index = index_at(table->written, i);
        const SqlColumnInfo *column = table->columns[index].info;
        const bool is_in_firm_key = table_has_firm_key(source) && table_has_in_key(source, index);

        if (is_pending(check, source->columns[index])) {
            continue;
        }
        if (table->columns[index].codec->is_narrower) {
            g_autofree char *type = type_with_limit(column);
            advise_column(
                check, finding_narrower(check->report, source, column->name, type, source->columns[index]->base_type),
                STRICTER_REMEDY ",", column, COLUMN_FIX_TYPE);
        }
        if (column->not_null && !source->columns[index]->not_null && !is_in_firm_key) {
            g_autofree char *what = g_strconcat("NOT NULL on the column ", column->name, NULL);
            advise_column(check, finding_stricter(check->report, source->label, what), STRICTER_REMEDY ",", column,
                          COLUMN_FIX_NULLABLE);
        }
    }
}

static void check_sites_columns(const TableCheck *check)
{
    const SqlTable *table = check->table;

    for (guint i = 0; i < table->info->columns->len; i++) {
        const SqlColumnInfo *column = table->info->columns->pdata[i];

        if (column->not_null && !column->has_default && !column->is_generated &&
            sql_table_source_column(table, column->name) < 0 && !will_be_dropped(check, column)) {
            advise_column(check, finding_unfilled(check->report, &table->base, column->name), "give it a default, or",
                          column, COLUMN_FIX_NULLABLE);
        }
    }
}

static bool has_all(GHashTable *names, const char *const *wanted)
{
    while (*wanted != NULL && g_hash_table_contains(names, *wanted)) {
        wanted++;
    }
    return *wanted == NULL;
}

/* Whether it may refuse rows that the source holds. An index on a column that only the target has is left to the site.
 */
static bool is_stricter(const TableCheck *check, const SqlIndexInfo *index)
{
    const SqlTable *table = check->table;
    const Pb__Table *source = table->base.table;
    g_autoptr(GHashTable) exact = g_hash_table_new(g_str_hash, g_str_equal);
    bool is_implied = table_has_firm_key(source);

    for (guint i = 0; i < index->columns->len; i++) {
        const char *name = index->columns->pdata[i];
        const int64_t found = sql_table_source_column(table, name);

        if (found < 0 && name[0] != '\0') {
            return false;
        }
        if (found >= 0 && !index->is_inexact && !table->columns[found].codec->merges_values) {
            g_hash_table_add(exact, source->columns[found]->name);
        }
    }
    for (size_t i = 0; i < source->n_key; i++) {
        is_implied = is_implied && g_hash_table_contains(exact, source->columns[source->key[i]]->name);
    }
    for (guint i = 0; i < check->source_uniques->len; i++) {
        is_implied = is_implied || has_all(exact, check->source_uniques->pdata[i]);
    }
    return !is_implied;
}

static void check_unique_indexes(const TableCheck *check)
{
    const SqlTable *table = check->table;

    for (guint i = 0; i < table->info->indexes->len; i++) {
        const SqlIndexInfo *index = table->info->indexes->pdata[i];

        /* The spoke drops its own indexes when the source does. */
        if (!index->is_unique || sql_name_is_own(index->name) || !is_stricter(check, index)) {
            continue;
        }
        g_autofree char *what = g_strconcat("the unique index ", index->name, NULL);
        g_autofree char *hint = sql_hint_drop_index(check->dialect, table, index);
        finding_remedy(finding_stricter(check->report, table->base.table->label, what), STRICTER_REMEDY ", %s", hint);
    }
}

static void check_any_index(const TableCheck *check)
{
    const SqlTable *table = check->table;

    for (guint i = 0; i < table->info->indexes->len; i++) {
        const SqlIndexInfo *index = table->info->indexes->pdata[i];
        if (index->can_search && !index->is_partial && sql_table_source_column(table, index->columns->pdata[0]) >= 0) {
            return;
        }
    }
    finding_remedy(findings_add(check->report->findings, SEVERITY_WARNING, "no_index", check->report->place,
                                "%s has no key, and no index on the target, so each updated or deleted row scans it",
                                table->base.table->label),
                   "create an index on the target, on columns that tell its rows apart");
}

static void check_key_index(const TableCheck *check)
{
    const SqlTable *table = check->table;
    g_autoptr(GString) columns = g_string_new(NULL);

    if (table->base.key_count == 0) {
        check_any_index(check);
        return;
    }
    if (table->base.has_key_index) {
        return;
    }
    for (guint i = 0; i < table->base.key_count; i++) {
        g_string_append_printf(columns, "%s%s", i > 0 ? ", " : "",
                               table->columns[index_at(table->base.identity, i)].name);
    }
    g_autofree char *name = sql_hint_name(check->dialect, table, "_key");
    g_autofree char *index = g_strconcat(name, " ", NULL);
    finding_no_index(check->report, table->base.table->label, "updated or deleted row", index, table->name,
                     columns->str);
}

static void check_triggers(const TableCheck *check)
{
    const SqlTable *table = check->table;

    if (table->info->triggers->len > 0) {
        finding_remedy(findings_add(check->report->findings, SEVERITY_WARNING, "trigger", check->report->place,
                                    "%s on the target has the trigger %s, which also fires for trailhub's writes",
                                    table->base.table->label, (const char *)table->info->triggers->pdata[0]),
                       "make sure that it changes no replicated table; the spoke writes this table's changes one at a "
                       "time, which is slower");
    }
}

static bool check_existing(SqlTarget *target, const SourceToCheck *source, const SqlTable *table,
                           const TargetReport *report, GError **error)
{
    const Pb__Table *source_table = table->base.table;
    const StoredTableState *state = sql_table_states_find(target, source_table->label);
    const char *fed_by = state != NULL && state->state != TABLE_RETIRED ? state->source : NULL;
    const bool is_fed = g_strcmp0(fed_by, source->configured->name) == 0;
    const TableCheck check = {
        .dialect = target->dialect,
        .report = report,
        .table = table,
        .source_uniques = g_hash_table_lookup(source->unique_indexes, source_table),
        .is_fed = is_fed,
        .layout = is_fed && !report->spoke->halts_on_ddl ? sql_table_states_layout(target, source_table->label) : NULL};
    bool has_rows = false;

    if (fed_by != NULL && !is_fed) {
        finding_other_source(report, source_table, fed_by, SQL_OWN_PREFIX);
    }
    report_mismatches(&check);
    check_written_columns(&check);
    check_sites_columns(&check);
    check_triggers(&check);
    if (table->mismatches->len == 0) {
        check_unique_indexes(&check);
        check_key_index(&check);
    }
    if (state != NULL || table->info->columns->len == 0 || report->spoke->load != PB__LOAD_POLICY__REFUSE) {
        return true;
    }
    const bool ok = sql_has_local_rows(&target->base, &table->base, &has_rows, error);
    if (has_rows) {
        finding_occupied(report, source_table);
    }
    return ok;
}

/* Whether the source has renamed the table to a name that the target cannot tell from the old one. */
static bool will_be_renamed(const SqlTarget *target, const Pb__Table *table)
{
    g_autofree char *name = sql_table_name(target->dialect, table->schema, table->name);
    const char *owner = sql_table_states_owner(target, name);
    const StoredTableState *state = owner != NULL ? sql_table_states_find(target, owner) : NULL;

    return state != NULL && state->is_ours && state->source_oid == table->oid &&
           strcmp(state->source_label, table_source(table).label) != 0;
}

bool sql_check_table(SqlTarget *target, const SourceToCheck *source, const Pb__Table *table, const TargetReport *report,
                     GError **error)
{
    g_autoptr(GError) refusal = NULL;
    SqlTable *found = NULL;

    if (will_be_renamed(target, table)) {
        return true;
    }
    if (sql_table_check_supported(target, table, &refusal) && !sql_table_read(target, table, &found, error)) {
        return false;
    }
    if (found == NULL) {
        if (refusal != NULL || !sql_table_check_creatable(target, table, &refusal)) {
            finding_mismatch(report, refusal);
        }
        return true;
    }
    const bool ok = check_existing(target, source, found, report, error);
    target_table_free(&found->base);
    return ok;
}
