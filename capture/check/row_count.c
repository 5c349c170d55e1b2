#include "capture/check/row_count.h"

#include "capture/check/anchor_scan.h"
#include "capture/common/table_reader.h"
#include "postgres/client/quote.h"

/* A table's sample is shared among its partitions, but none gets so little that a spoke's rows would be missed. */
enum {
    SAMPLE_PAGES = 2048,
    LEAST_SAMPLE_PAGES = 128,
    SHOWN_VALUE_BYTES = 60
};

typedef struct {
    const Pb__Table *table;
    RowMatcher *judge;
    const uint32_t *columns;
    size_t column_count;
    Value *row;
    double weight; /* how many rows one that is read stands for */
    RowCounts *counts;
    GString *example; /* of a row that cannot be judged */
} RowCounter;

static void describe_row(const RowCounter *tally)
{
    for (size_t i = 0; i < tally->column_count; i++) {
        const Value *value = &tally->row[tally->columns[i]];
        g_string_append_printf(tally->example, "%s%s = ", i > 0 ? ", " : ", such as where ",
                               tally->table->columns[tally->columns[i]]->name);
        if (value->kind == VALUE_TEXT) {
            g_string_append_len(tally->example, value->text, MIN(value->length, SHOWN_VALUE_BYTES));
        } else {
            g_string_append(tally->example, "NULL");
        }
    }
}

static bool count_row(void *context, const Value *values, GError **error G_GNUC_UNUSED)
{
    const RowCounter *tally = context;
    RowCounts *counts = tally->counts;
    SpokeSet set = {0};

    for (size_t i = 0; i < tally->column_count; i++) {
        tally->row[tally->columns[i]] = values[i];
    }
    counts->rows += tally->weight;
    if (!row_matcher_match(tally->judge, tally->row, &set)) {
        counts->unjudged += tally->weight;
        if (tally->example->len == 0) {
            describe_row(tally);
        }
        return true;
    }
    counts->on_no_spoke += set.count == 0 ? tally->weight : 0;
    counts->on_several += set.count > 1 ? tally->weight : 0;
    for (uint32_t i = 0; i < set.count; i++) {
        counts->by_spoke[set.spokes[i]] += tally->weight;
    }
    return true;
}

/* Under a rule that reads no column all rows go one way, so the server can count them. */
static bool count_alike(Database *database, RowCounter *tally, const TableRead *read, GError **error)
{
    g_autoptr(GString) sql = g_string_new("SELECT count(*) FROM ");

    table_append_from(sql, read->leaf, read->fraction);
    g_autoptr(PGresult) result = database_query(database, sql->str, NULL, error);
    if (result == NULL) {
        return false;
    }
    tally->weight *= (double)result_integer(result, 0, 0);
    return count_row(tally, tally->row, error);
}

/* By the size of the files, since a table that was never analysed has no other. */
static double *choose_fractions(Database *database, const Pb__Table *table, CountDepth depth, GError **error)
{
    g_autofree double *fractions = g_new0(double, table->on_source->n_leaves + 1);
    g_autoptr(GString) oids = array_new();
    double total = 0;

    for (size_t i = 0; i < table->on_source->n_leaves; i++) {
        array_add_number(oids, table->on_source->leaves[i]->oid);
        fractions[i] = 1;
    }
    if (depth == COUNT_EXACTLY) {
        return g_steal_pointer(&fractions);
    }
    g_autoptr(PGresult) sizes =
        database_query(database, "SELECT pg_relation_size(unnest($1::oid[])) / current_setting('block_size')::int",
                       PARAMETERS(oids->str), error);
    for (int i = 0; i < PQntuples(sizes); i++) {
        total += (double)result_integer(sizes, i, 0);
    }
    for (int i = 0; i < PQntuples(sizes); i++) {
        const double pages = (double)result_integer(sizes, i, 0);
        if (total > SAMPLE_PAGES && pages > LEAST_SAMPLE_PAGES) {
            fractions[i] = MAX(SAMPLE_PAGES / total, LEAST_SAMPLE_PAGES / pages);
        }
    }
    return sizes != NULL ? g_steal_pointer(&fractions) : NULL;
}

static bool count_leaves(Database *database, RowCounter *tally, CountDepth depth, GError **error)
{
    const Pb__Table *table = tally->table;
    g_autofree double *fractions = choose_fractions(database, table, depth, error);
    bool sound = fractions != NULL;

    for (size_t i = 0; sound && i < table->on_source->n_leaves; i++) {
        const TableRead read = {table, table->on_source->leaves[i], tally->columns, tally->column_count, fractions[i]};
        tally->weight = 1 / read.fraction;
        tally->counts->is_estimate = tally->counts->is_estimate || read.fraction < 1;
        sound = tally->column_count > 0 ? table_read(database, &read, count_row, tally, error)
                                        : count_alike(database, tally, &read, error);
    }
    return sound;
}

static void report_unjudged(const RowCounter *tally, const char *place, GPtrArray *findings)
{
    const RowCounts *counts = tally->counts;

    finding_remedy(findings_add(findings, SEVERITY_PROBLEM, "unjudged_rows", place,
                                "the rule of %s cannot be evaluated for %s%.0f of its rows%s", tally->table->label,
                                counts->is_estimate ? "about " : "", counts->unjudged, tally->example->str),
                   "PostgreSQL would raise an error there, as for a remainder by zero; guard the rule with a condition "
                   "that comes first, or mend the rows");
}

/* A sample of its givers would not do, so they are read in full if they are small. */
static bool weigh_givers(Database *database, const ResolvedTables *resolved, const Pb__Table *table, bool *are_small,
                         GError **error)
{
    g_autoptr(GPtrArray) givers = anchor_scan_list(resolved, table);
    bool sound = true;

    for (guint i = 0; sound && *are_small && i < givers->len; i++) {
        const Pb__Table *anchor = givers->pdata[i];
        g_autofree double *fractions = choose_fractions(database, anchor, COUNT_SAMPLE, error);

        sound = fractions != NULL;
        for (size_t k = 0; sound && k < anchor->on_source->n_leaves; k++) {
            *are_small = *are_small && fractions[k] >= 1;
        }
    }
    return sound;
}

bool row_count(Database *database, const ResolvedTables *resolved, CheckedTable *table, CountDepth depth,
               GPtrArray *findings, GError **error)
{
    const Pb__Table *described = table->table->table;
    const TableRule ruling = resolved_ruling(resolved, described);
    g_autoptr(LinkGraph) kinship = NULL;
    bool is_counted = depth != COUNT_FOR_ERRORS;

    if (depth == COUNT_SAMPLE && !weigh_givers(database, resolved, described, &is_counted, error)) {
        return false;
    }
    if (!is_counted && described->routing->where[0] == '\0') {
        return true;
    }
    g_autoptr(RowMatcher) judge = !is_counted || anchor_scan_read(database, resolved, described, &kinship, error)
                                      ? row_matcher_new(&ruling, kinship, error)
                                      : NULL;
    g_autofree RowCounts *counts = g_malloc0(sizeof(RowCounts) + resolved->plan->n_spokes * sizeof(double));
    g_autofree Value *row = g_new0(Value, described->n_columns + 1);
    g_autoptr(GString) example = g_string_new(NULL);
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    if (judge == NULL) {
        return false;
    }
    row_matcher_add_columns(judge, columns);
    RowCounter tally = {described, judge,  (const uint32_t *)(void *)columns->data, columns->len, row, 1,
                        counts,    example};
    if (!count_leaves(database, &tally, depth, error)) {
        return false;
    }
    if (counts->unjudged > 0) {
        report_unjudged(&tally, table->table->spec->where_place, findings);
    }
    table->counts = is_counted || described->routing->n_links == 0 ? g_steal_pointer(&counts) : NULL;
    return true;
}
