#include "cli/setup/check_json.h"

#include "plan/table_links.h"

#include <math.h>

static json_t *json_list(const GPtrArray *texts)
{
    return json_texts((char *const *)texts->pdata, texts->len);
}

static json_t *json_count(double rows)
{
    return json_integer(llround(rows));
}

static json_t *json_columns(const SourceReport *inspection, char *const *names, size_t count)
{
    json_t *columns = json_array();

    for (size_t i = 0; i < count; i++) {
        json_array_append_new(columns, json_text(source_report_spell(inspection, names[i])));
    }
    return columns;
}

static json_t *json_identity(const SourceReport *inspection, const RowIdentity *identity)
{
    static const char *const kinds[] = {[ROW_IDENTITY_DECLARED] = "declared key",
                                        [ROW_IDENTITY_PRIMARY_KEY] = "primary key",
                                        [ROW_IDENTITY_UNIQUE_INDEX] = "unique index",
                                        [ROW_IDENTITY_NULLABLE_INDEX] = "nullable index",
                                        [ROW_IDENTITY_ALL_COLUMNS] = "all columns"};

    return json_pack("{s:s, s:o?, s:o}", "kind", kinds[identity->kind], "index",
                     identity->index != NULL ? json_text(identity->index->name) : NULL, "columns",
                     json_columns(inspection, identity->columns, identity->column_count));
}

/* Partitions may differ: the one that logs least speaks for the table. */
static json_t *json_logged(const SourceReport *inspection, const CatalogTable *table)
{
    const GPtrArray *fewest = NULL;
    bool is_in_place = true;

    for (guint i = 0; i < table->leaves->len; i++) {
        const ReplicaIdentity *logging = &g_array_index(table->leaves, CatalogLeaf, i).logging;
        is_in_place = is_in_place && logging->is_in_place;
        if (logging->index != NULL && (fewest == NULL || logging->index->columns->len < fewest->len)) {
            fewest = logging->index->columns;
        }
    }
    json_t *columns =
        fewest != NULL ? json_columns(inspection, (char *const *)fewest->pdata, fewest->len) : json_array();
    for (size_t i = 0; fewest == NULL && i < table->table->n_columns; i++) {
        json_array_append_new(columns, json_text(source_report_spell(inspection, table->table->columns[i]->name)));
    }
    return json_pack("{s:b, s:o, s:b}", "all", fewest == NULL, "columns", columns, "in_place", is_in_place);
}

static json_t *json_rows(const RowCounts *counts, const Pb__Spec *spec)
{
    json_t *spokes = json_object();

    for (size_t i = 0; i < spec->n_spokes; i++) {
        json_object_set_new(spokes, spec->spokes[i]->name, json_count(counts->by_spoke[i]));
    }
    return json_pack("{s:b, s:o, s:o, s:o, s:o, s:o}", "estimated", counts->is_estimate, "total",
                     json_count(counts->rows), "on_no_spoke", json_count(counts->on_no_spoke), "on_several",
                     json_count(counts->on_several), "unjudged", json_count(counts->unjudged), "spokes", spokes);
}

static json_t *json_table(const SourceReport *inspection, const CheckedTable *inspected)
{
    const CatalogTable *table = inspected->table;
    const bool is_graded = table_is_not_unique(table);
    const bool has_identity = table->key_fault == NULL;
    const char *grade = inspected->bad_columns->len > 0 ? "Y" : "N";

    return json_pack("{s:o, s:b, s:o?, s:o?, s:s?, s:o, s:o?}", "name", json_text(table->table->label), "routed",
                     table_is_filtered(table->table), "identity",
                     has_identity ? json_identity(inspection, &table->identity) : NULL, "logged",
                     has_identity ? json_logged(inspection, table) : NULL, "bad_column", is_graded ? grade : NULL,
                     "bad_columns", is_graded ? json_list(inspected->bad_columns) : json_array(), "rows",
                     inspected->counts != NULL ? json_rows(inspected->counts, inspection->spec) : NULL);
}

static json_t *json_source(const SourceReport *inspection)
{
    const bool is_read = inspection->resolved != NULL;
    json_t *tables = json_array();
    json_t *unmatched = json_array();

    for (guint i = 0; i < inspection->tables->len; i++) {
        json_array_append_new(tables, json_table(inspection, checked_table(inspection, i)));
    }
    for (guint i = 0; i < inspection->unmatched->len; i++) {
        const UnmatchedRelation *relation = &g_array_index(inspection->unmatched, UnmatchedRelation, i);
        json_array_append_new(unmatched,
                              json_pack("{s:o, s:s}", "name", json_text(relation->label), "kind", relation->kind));
    }
    return json_pack("{s:s, s:b, s:s?, s:b, s:b, s:o, s:o}", "name", inspection->source, "checked", is_read, "version",
                     inspection->version, "prepared", is_read && !source_report_has_work(inspection), "event_trigger",
                     inspection->watch.is_wanted, "tables", tables, "passed_over", unmatched);
}

typedef struct {
    json_t *array;
    bool wants_warnings; /* else errors */
} Selection;

static void select_findings(const Selection *selection, const char *role, const char *name, const GPtrArray *findings)
{
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        if ((finding->severity == SEVERITY_WARNING) == selection->wants_warnings) {
            json_array_append_new(selection->array,
                                  json_pack("{s:s, s:s, s:o, s:o, s:o, s:o}", "kind", finding->kind, role, name,
                                            "place", json_text(finding->place), "message", json_text(finding->message),
                                            "remedies", json_list(finding->remedies), "sql", json_list(finding->sql)));
        }
    }
}

static json_t *select_all(const Selection *selection, const CheckResult *result)
{
    for (guint i = 0; i < result->sources->len; i++) {
        const SourceReport *inspection = g_array_index(result->sources, CheckedSource, i).inspection;
        select_findings(selection, "source", inspection->source, inspection->findings);
    }
    for (guint i = 0; i < result->visits->len; i++) {
        const Visit *visit = &g_array_index(result->visits, Visit, i);
        select_findings(selection, "spoke", visit->spoke->name, visit->findings);
    }
    return selection->array;
}

json_t *check_errors_as_json(const CheckResult *result)
{
    return select_all(&(Selection){json_array(), .wants_warnings = false}, result);
}

json_t *check_warnings_as_json(const CheckResult *result)
{
    return select_all(&(Selection){json_array(), .wants_warnings = true}, result);
}

json_t *check_as_json(const CheckResult *result)
{
    json_t *sources = json_array();
    json_t *spokes = json_array();

    for (guint i = 0; i < result->sources->len; i++) {
        json_array_append_new(sources, json_source(g_array_index(result->sources, CheckedSource, i).inspection));
    }
    for (guint i = 0; i < result->visits->len; i++) {
        const Visit *visit = &g_array_index(result->visits, Visit, i);
        json_array_append_new(spokes,
                              json_pack("{s:s, s:b}", "name", visit->spoke->name, "checked", visit->is_checked));
    }
    return json_pack("{s:o, s:o, s:o, s:o}", "sources", sources, "spokes", spokes, "errors",
                     check_errors_as_json(result), "warnings", check_warnings_as_json(result));
}
