#include "capture/explain/follow_trace.h"

#include "plan/table_links.h"
#include "postgres/client/quote.h"
#include "routing/follow/follow_filter.h"

enum {
    SHOWN_ROWS = 5,
    MOST_ROWS = 10000
};

typedef struct {
    Database *database;
    const ResolvedTables *resolved;
    FollowTrace *trace;
    GPtrArray *texts;
    unsigned rows;
} Tracer;

static void anchor_row_clear(void *data)
{
    g_free(((AnchorRow *)data)->row);
    g_free(((AnchorRow *)data)->gets);
}

static void add_column(GArray *columns, uint32_t column)
{
    for (guint i = 0; i < columns->len; i++) {
        if (g_array_index(columns, uint32_t, i) == column) {
            return;
        }
    }
    g_array_append_val(columns, column);
}

static void add_attnums(GArray *columns, const Pb__Table *table, const uint32_t *attnums, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        add_column(columns, (uint32_t)table_find_column(table, attnums[i]));
    }
}

void follow_trace_add_columns(GArray *columns, const Pb__Table *table, const CompiledRule *rule)
{
    size_t count = 0;
    const uint32_t *rule_reads = rule_columns(rule, &count);

    for (size_t i = 0; i < count; i++) {
        add_column(columns, rule_reads[i]);
    }
    for (size_t i = 0; i < table->routing->n_links; i++) {
        add_attnums(columns, table, table->routing->links[i]->own, table->routing->links[i]->n_own);
    }
}

/* Rows that are equal in those columns are returned only once. */
static PGresult *select_anchor_rows(const Tracer *tracer, const Pb__Table *table, const Value *row,
                                    const Pb__TableLink *link, const Pb__Table *anchor, const GArray *columns,
                                    GError **error)
{
    g_autoptr(GString) sql = g_string_new("SELECT DISTINCT ");
    g_autoptr(GPtrArray) parameters = g_ptr_array_new_null_terminated(0, g_free, TRUE);

    given_row_append_select(sql, anchor, columns);
    g_string_append(sql, " WHERE true");
    for (size_t i = 0; i < link->n_own; i++) {
        const int64_t own = table_find_column(table, link->own[i]);

        quote_identifier(g_string_append(sql, " AND "),
                         anchor->columns[table_find_column(anchor, link->theirs[i])]->name);
        g_string_append_printf(sql, " = convert_from(decode($%zu, 'base64'), getdatabaseencoding())::%s%s", i + 1,
                               table->columns[own]->base_type, row[own].kind == VALUE_TEXT ? "" : " AND false");
        g_ptr_array_add(parameters, g_base64_encode((const guchar *)row[own].text, row[own].length));
    }
    g_string_append_printf(sql, " ORDER BY 1 LIMIT %d", MOST_ROWS + 1);
    return database_query(tracer->database, sql->str, (const char *const *)parameters->pdata, error);
}

static bool trace_links(Tracer *tracer, const Pb__Table *table, const Value *row, SpokeSet by_rule, unsigned depth,
                        bool *gets, GError **error);

/* Takes over the row's values. Adds the spokes that get it to the filter of its dependent row. */
static bool trace_row(Tracer *tracer, AnchorRow anchor_row, CompiledRule *rule, bool is_shown, FollowFilter *filter,
                      GError **error)
{
    GArray *links = tracer->trace->links;
    const guint place = links->len;
    SpokeSet set = {0};

    anchor_row.gets = g_new0(bool, tracer->resolved->whole.n_spokes + 1);
    g_array_append_val(links, anchor_row);
    if (anchor_row.row == NULL) {
        return true;
    }
    if (!rule_match(rule, anchor_row.row, &set)) {
        return error_set(error, ERROR_PROBLEM, "%s: " RULE_FAILED_REASON, anchor_row.table->label);
    }
    const bool ok =
        trace_links(tracer, anchor_row.table, anchor_row.row, set, anchor_row.depth + 1, anchor_row.gets, error);
    for (uint32_t spoke = 0; spoke < filter->spoke_count; spoke++) {
        if (anchor_row.gets[spoke] && follow_filter_add(filter, spoke)) {
            is_shown = is_shown || links->len < MOST_ROWS;
        }
    }
    g_array_set_size(links, is_shown ? links->len : place);
    return ok;
}

static bool trace_link(Tracer *tracer, const Pb__Table *table, const Value *row, const Pb__TableLink *link,
                       unsigned depth, FollowFilter *filter, GError **error)
{
    const Pb__Plan *plan = &tracer->resolved->whole;
    const Pb__Table *anchor = plan->tables[plan_find_anchor(plan, table, link)];
    g_autoptr(CompiledRule) rule = resolved_compile(tracer->resolved, anchor, error);
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    AnchorRow anchor_row = {.depth = depth, .is_parent = link->is_parent, .table = anchor};

    if (rule == NULL) {
        return false;
    }
    add_attnums(columns, anchor, link->theirs, link->n_theirs);
    follow_trace_add_columns(columns, anchor, rule);
    g_autoptr(PGresult) rows = select_anchor_rows(tracer, table, row, link, anchor, columns, error);
    bool ok = rows != NULL && (PQntuples(rows) > 0 || trace_row(tracer, anchor_row, rule, true, filter, error));
    for (int i = 0; ok && i < PQntuples(rows) && !tracer->trace->is_cut_short; i++) {
        anchor_row.row = given_row_new_values(anchor);
        given_row_take_result(anchor_row.row, columns, rows, i, tracer->texts);
        ok = trace_row(tracer, anchor_row, rule, i < SHOWN_ROWS, filter, error);
        tracer->trace->is_cut_short = ++tracer->rows > MOST_ROWS;
    }
    return ok;
}

static bool trace_links(Tracer *tracer, const Pb__Table *table, const Value *row, SpokeSet by_rule, unsigned depth,
                        bool *gets, GError **error)
{
    g_auto(FollowFilter) filter = follow_filter_new(tracer->resolved->whole.n_spokes);

    for (size_t i = 0; i < table->routing->n_links; i++) {
        follow_filter_begin_link(&filter, table->routing->links[i]->is_parent);
        if (!trace_link(tracer, table, row, table->routing->links[i], depth, &filter, error)) {
            return false;
        }
    }
    const SpokeSet set = follow_filter_apply(&filter, by_rule);
    for (uint32_t i = 0; i < set.count; i++) {
        gets[set.spokes[i]] = true;
    }
    return true;
}

bool follow_trace_read(FollowTrace *trace, Database *database, const ResolvedTables *resolved, const GivenRow *row,
                       SpokeSet by_rule, GError **error)
{
    trace->gets = g_new0(bool, resolved->whole.n_spokes + 1);
    trace->links = g_array_new(FALSE, FALSE, sizeof(AnchorRow));
    g_array_set_clear_func(trace->links, anchor_row_clear);
    return trace_links(&(Tracer){database, resolved, trace, row->texts, 0}, row->table->table, row->values, by_rule, 0,
                       trace->gets, error);
}
