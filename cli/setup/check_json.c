#include "cli/setup/check_report.h"

#include "plan/table_links.h"
#include "target/sql/check/round_trip.h"

#include <math.h>

static json_t *json_list(const GPtrArray *texts)
{
    return json_texts((char *const *)texts->pdata, texts->len);
}

static json_t *json_columns(const SourceReport *report, char *const *names, size_t count)
{
    json_t *columns = json_array();

    for (size_t i = 0; i < count; i++) {
        json_array_append_new(columns, json_text(source_report_spell(report, names[i])));
    }
    return columns;
}

static json_t *json_identity(const SourceReport *report, const RowIdentity *identity)
{
    static const char *const kinds[] = {[ROW_IDENTITY_DECLARED] = "declared key",
                                        [ROW_IDENTITY_PRIMARY_KEY] = "primary key",
                                        [ROW_IDENTITY_UNIQUE_INDEX] = "unique index",
                                        [ROW_IDENTITY_NULLABLE_INDEX] = "nullable index",
                                        [ROW_IDENTITY_ALL_COLUMNS] = "all columns"};

    return json_pack("{s:s, s:o?, s:o}", "kind", kinds[identity->kind], "index",
                     identity->index != NULL ? json_text(identity->index->name) : NULL, "columns",
                     json_columns(report, identity->columns, identity->column_count));
}

/* Partitions may log different columns. The one that logs the fewest is reported. */
static json_t *json_logged(const SourceReport *report, const CatalogTable *table)
{
    const GPtrArray *fewest = NULL;
    bool is_in_place = true;

    for (guint i = 0; i < table->leaves->len; i++) {
        const ReplicaIdentity *wanted_identity = &g_array_index(table->leaves, CatalogLeaf, i).wanted_identity;
        is_in_place = is_in_place && wanted_identity->is_in_place;
        if (wanted_identity->index != NULL && (fewest == NULL || wanted_identity->index->columns->len < fewest->len)) {
            fewest = wanted_identity->index->columns;
        }
    }
    json_t *columns = fewest != NULL ? json_columns(report, (char *const *)fewest->pdata, fewest->len) : json_array();
    for (size_t i = 0; fewest == NULL && i < table->table->n_columns; i++) {
        json_array_append_new(columns, json_text(source_report_spell(report, table->table->columns[i]->name)));
    }
    return json_pack("{s:b, s:o, s:b}", "all", fewest == NULL, "columns", columns, "in_place", is_in_place);
}

static json_t *json_rows(const RowCounts *counts, const Pb__Spec *spec)
{
    json_t *spokes = json_object();

    for (size_t i = 0; i < spec->n_spokes; i++) {
        json_object_set_new(spokes, spec->spokes[i]->name, json_integer(llround(counts->by_spoke[i])));
    }
    return json_pack("{s:b, s:I, s:I, s:I, s:I, s:o}", "estimated", counts->is_estimate, "total", llround(counts->rows),
                     "on_no_spoke", llround(counts->on_no_spoke), "on_several", llround(counts->on_several), "unjudged",
                     llround(counts->unjudged), "spokes", spokes);
}

static json_t *json_table(const SourceReport *report, const CheckedTable *checked)
{
    const CatalogTable *table = checked->table;
    const bool lacks_key = table_is_not_unique(table);
    const bool has_identity = table->key_error == NULL;
    const char *bad_column = checked->bad_columns->len > 0 ? "Y" : "N";

    return json_pack("{s:o, s:b, s:o?, s:o?, s:s?, s:o, s:o?}", "name", json_text(table->table->label), "routed",
                     table_is_filtered(table->table), "identity",
                     has_identity ? json_identity(report, &table->identity) : NULL, "logged",
                     has_identity ? json_logged(report, table) : NULL, "bad_column", lacks_key ? bad_column : NULL,
                     "bad_columns", lacks_key ? json_list(checked->bad_columns) : json_array(), "rows",
                     checked->counts != NULL ? json_rows(checked->counts, report->spec) : NULL);
}

static json_t *json_feed(const FeedReport *report)
{
    const ConfigFeed *feed = report->feed;
    g_autofree char *format = g_ascii_strdown(
        protobuf_c_enum_descriptor_get_value(&pb__feed_format__descriptor, (int)feed->format)->name, -1);
    g_autofree char *address = feed->address.host != NULL ? config_format_address(&feed->address) : NULL;
    const char *transport = address != NULL ? "address" : feed->kafka != NULL ? "kafka" : "directory";
    const char *location = address != NULL ? address : feed->kafka != NULL ? feed->kafka->brokers : feed->directory;

    return json_pack("{s:s, s:s, s:o, s:b, s:o?}", "format", format, "transport", transport, "location",
                     json_text(location), "reachable", report->is_reachable, "records",
                     report->records >= 0 ? json_integer(report->records) : NULL);
}

static json_t *json_source(const SourceReport *report, const FeedReport *feed)
{
    const bool is_migration = source_report_is_migration(report);
    const bool is_read = is_migration ? report->version != NULL : report->resolved != NULL;
    json_t *tables = json_array();
    json_t *unmatched = json_array();

    for (guint i = 0; i < report->tables->len; i++) {
        json_array_append_new(tables, json_table(report, checked_table(report, i)));
    }
    for (int i = 0; i < rows_count(report->unmatched); i++) {
        json_array_append_new(unmatched, json_pack("{s:o, s:s}", "name", json_text(rows_text(report->unmatched, i, 0)),
                                                   "kind", rows_text(report->unmatched, i, 1)));
    }
    return json_pack("{s:s, s:b, s:s?, s:b, s:b, s:o, s:o, s:b, s:o?}", "name", report->source, "checked", is_read,
                     "version", report->version, "prepared",
                     is_read && (is_migration || !source_report_has_work(report)), "event_trigger",
                     report->event_trigger.is_wanted, "tables", tables, "passed_over", unmatched, "migration",
                     is_migration, "feed", feed->feed != NULL ? json_feed(feed) : NULL);
}

static void add_findings(json_t *array, bool wants_warnings, const char *role, const char *name,
                         const GPtrArray *findings)
{
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        if ((finding->severity == SEVERITY_WARNING) == wants_warnings) {
            json_array_append_new(array,
                                  json_pack("{s:s, s:s, s:o, s:o, s:o, s:o}", "kind", finding->kind, role, name,
                                            "place", json_text(finding->place), "message", json_text(finding->message),
                                            "remedies", json_list(finding->remedies), "sql", json_list(finding->sql)));
        }
    }
}

json_t *check_findings_as_json(const CheckResult *result, bool wants_warnings)
{
    json_t *array = json_array();

    for (guint i = 0; i < result->sources->len; i++) {
        const SourceReport *report = result->sources->pdata[i];
        add_findings(array, wants_warnings, "source", report->source, report->findings);
    }
    for (guint i = 0; i < result->targets->len; i++) {
        const TargetReport *target = &g_array_index(result->targets, TargetReport, i);
        add_findings(array, wants_warnings, "spoke", target->spoke->name, target->findings);
    }
    return array;
}

static json_t *json_spoke(const TargetReport *target, const GArray *round_trips)
{
    json_t *types = round_trips != NULL ? json_array() : NULL;

    for (guint i = 0; round_trips != NULL && i < round_trips->len; i++) {
        const RoundTrip *trip = &g_array_index(round_trips, RoundTrip, i);
        json_t *target_type = trip->target_type != NULL ? json_text(trip->target_type) : NULL;
        json_array_append_new(types, json_pack("{s:s, s:o?, s:i, s:i, s:b}", "source_type", trip->source_type,
                                               "target_type", target_type, "tried", (int)trip->tried, "refused",
                                               (int)trip->refused, "exact", trip->is_exact));
    }
    return json_pack("{s:s, s:b, s:o*}", "name", target->spoke->name, "checked", target->is_checked, "round_trip",
                     types);
}

json_t *check_as_json(const CheckResult *result)
{
    json_t *sources = json_array();
    json_t *spokes = json_array();

    for (guint i = 0; i < result->sources->len; i++) {
        json_array_append_new(sources,
                              json_source(result->sources->pdata[i], &g_array_index(result->feeds, FeedReport, i)));
    }
    for (guint i = 0; i < result->targets->len; i++) {
        const TargetReport *target = &g_array_index(result->targets, TargetReport, i);
        json_array_append_new(spokes, json_spoke(target, result->round_trips->pdata[i]));
    }
    return json_pack("{s:o, s:o, s:o, s:o}", "sources", sources, "spokes", spokes, "errors",
                     check_findings_as_json(result, false), "warnings", check_findings_as_json(result, true));
}
