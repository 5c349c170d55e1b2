#include "capture/explain/explain.h"

#include "capture/check/source_report.h"
#include "capture/plan/nearest_table.h"
#include "plan/table_links.h"
#include "proto/message.h"

static bool is_table_or_leaf(const Pb__Table *table, const TableName *name)
{
    bool found = strcmp(table->schema, name->schema) == 0 && strcmp(table->name, name->name) == 0;

    for (size_t i = 0; !found && i < table->on_source->n_leaves; i++) {
        found = strcmp(table->on_source->leaves[i]->schema, name->schema) == 0 &&
                strcmp(table->on_source->leaves[i]->name, name->name) == 0;
    }
    return found;
}

/* Keeps only the table's own entry, unless it has links to other tables. Those then cost no time, and cannot fail. */
static void keep_entry(Explanation *explanation, const Pb__Spec *spec, const CatalogTable *table)
{
    Pb__TableSpec *entry = message_copy(table->spec);

    message_take_text(&entry->name, g_strdup(table->table->name));
    MESSAGE_APPEND(explanation->spec, tables, entry);
    for (size_t i = 0; entry_has_links(entry) && i < spec->n_tables; i++) {
        if (spec->tables[i] != table->spec || table->spec->name[0] == '\0') {
            MESSAGE_APPEND(explanation->spec, tables, (Pb__TableSpec *)message_copy(spec->tables[i]));
        }
    }
    explanation->label = g_strdup(table->table->label);
}

static bool find_entry(Explanation *explanation, Database *database, const Pb__Spec *spec, const TableName *name,
                       GError **error)
{
    g_autoptr(GPtrArray) tables = catalog_read(database, spec, "", CATALOG_FOR_PREPARE, error);

    for (guint i = 0; tables != NULL && explanation->label == NULL && i < tables->len; i++) {
        if (is_table_or_leaf(((const CatalogTable *)tables->pdata[i])->table, name)) {
            keep_entry(explanation, spec, tables->pdata[i]);
        }
    }
    return tables != NULL;
}

/* A misspelt name must be an error, and not look like a table that is not replicated. */
static bool find_unlisted(Explanation *explanation, Database *database, const TableName *name, GError **error)
{
    g_autoptr(PGresult) result =
        database_query(database, "SELECT t, to_regclass(t) IS NOT NULL FROM format('%I.%I', $1::text, $2::text) t",
                       PARAMETERS(name->schema, name->name), error);
    g_autoptr(GPtrArray) findings = findings_new();
    Pb__TableSpec entry = PB__TABLE_SPEC__INIT;

    if (result == NULL) {
        return false;
    }
    explanation->label = result_copy(result, 0, 0);
    if (result_bool(result, 0, 1)) {
        return true;
    }
    entry.schema = name->schema;
    entry.name = name->name;
    Finding *finding =
        findings_add(findings, SEVERITY_MISTAKE, "table", "", "the source has no table %s", explanation->label);
    if (nearest_table_suggest(database, &entry, finding, error)) {
        error_set(error, ERROR_CONFIG, "%s", finding->message);
        error_hint(error, "%s",
                   finding->remedies->len > 0
                       ? (const char *)finding->remedies->pdata[0]
                       : "names are spelled as in SQL, so one with capitals needs double quotes");
    }
    return false;
}

/* Whether the rule itself matches a spoke. That can be the `otherwise` spoke, unless it lacks the rule's vars. */
static bool matches_any(const Explanation *explanation, const Pb__Table *table)
{
    Pb__Table plain = *table;
    Pb__TableRouting routing = *table->routing;
    g_autoptr(GError) failure = NULL;
    SpokeSet set = {0};

    routing.otherwise = "";
    plain.routing = &routing;
    g_autoptr(CompiledRule) rule = resolved_compile(explanation->resolved, &plain, &failure);
    return rule != NULL && rule_match(rule, explanation->row->values, &set) && set.count > 0;
}

static Verdict verdict_for(const Explanation *explanation, const Pb__Table *table, SpokeSet set)
{
    if (table->routing->n_links > 0) {
        return VERDICT_FOLLOWS;
    }
    if (table->routing->where[0] == '\0') {
        return VERDICT_NO_RULE;
    }
    if (set.count == 0) {
        return VERDICT_UNROUTED;
    }
    const bool may_be_otherwise =
        set.count == 1 && strcmp(explanation->spec->spokes[set.spokes[0]]->name, table->routing->otherwise) == 0;
    return may_be_otherwise && !matches_any(explanation, table) ? VERDICT_OTHERWISE : VERDICT_MATCHED;
}

static bool route_row(Explanation *explanation, Database *database, const GArray *given, GError **error)
{
    const ResolvedTables *resolved = explanation->resolved;
    g_autoptr(GArray) needed = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    SpokeSet set = {0};
    guint index = 0;

    while (index + 1 < resolved->tables->len && resolved_table(resolved, index)->spec != explanation->spec->tables[0]) {
        index++;
    }
    const CatalogTable *table = resolved_table(resolved, index);
    const GPtrArray *faults = resolved_faults(resolved, index);
    if (faults->len > 0) {
        return finding_to_error(faults->pdata[0], error);
    }
    g_autoptr(CompiledRule) rule = resolved_compile(resolved, table->table, error);
    if (rule == NULL) {
        return false;
    }
    follow_trace_add_columns(needed, table->table, rule);
    explanation->row = given_row_read(database, table, given, needed, error);
    if (explanation->row == NULL) {
        return false;
    }
    if (!rule_match(rule, explanation->row->values, &set)) {
        error_set(error, ERROR_PROBLEM,
                  "%s: the rule of %s cannot be evaluated for this row, because of an error such as a division by zero",
                  table->spec->where_place, explanation->label);
        return error_hint(error, "begin the rule with a condition that excludes such rows; one of them makes the table "
                                 "need to be copied again");
    }
    explanation->verdict = verdict_for(explanation, table->table, set);
    return follow_trace_read(&explanation->trace, database, resolved, explanation->row, set, error);
}

Explanation *explanation_make(const Dsn *dsn, const Pb__Spec *spec, const TableName *table, const GArray *given,
                              GError **error)
{
    g_autoptr(Latch) latch = latch_new();
    g_autoptr(Database) database = source_connect_read_only(dsn, "explain", latch, error);
    g_autoptr(Explanation) explanation = g_new0(Explanation, 1);
    Pb__Spec only_spokes = *spec;

    only_spokes.n_tables = 0;
    explanation->spec = message_copy(&only_spokes);
    if (database == NULL || !find_entry(explanation, database, spec, table, error)) {
        return NULL;
    }
    if (explanation->label == NULL) {
        explanation->verdict = VERDICT_UNLISTED;
        return find_unlisted(explanation, database, table, error) ? g_steal_pointer(&explanation) : NULL;
    }
    explanation->verdict = VERDICT_SKIPPED;
    explanation->resolved =
        tables_resolve(&(ResolverInput){database, database, explanation->spec, "", NULL, CATALOG_FOR_PREPARE}, error);
    const bool ok = explanation->resolved != NULL &&
                    (explanation->resolved->tables->len == 0 || route_row(explanation, database, given, error));
    return ok ? g_steal_pointer(&explanation) : NULL;
}

void explanation_free(Explanation *explanation)
{
    g_clear_pointer(&explanation->trace.links, g_array_unref);
    g_free(explanation->trace.gets);
    g_clear_pointer(&explanation->row, given_row_free);
    g_clear_pointer(&explanation->resolved, resolved_tables_free);
    message_free(explanation->spec);
    g_free(explanation->label);
    g_free(explanation);
}
