#include "capture/explain/follow_trace.h"

#include "capture/explain/given_row.h"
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
    FollowTrace *chain;
    unsigned rows;
} Tracer;

static void link_clear(void *data)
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

void follow_trace_add_columns(GArray *columns, const Pb__Table *table, const CompiledRule *routes)
{
    size_t count = 0;
    const uint32_t *ruled = rule_columns(routes, &count);

    for (size_t i = 0; i < count; i++) {
        add_column(columns, ruled[i]);
    }
    for (size_t i = 0; i < table->routing->n_links; i++) {
        add_attnums(columns, table, table->routing->links[i]->own, table->routing->links[i]->n_own);
    }
}

/* Rows that are alike in those columns come once. */
static PGresult *select_givers(const Tracer *tracer, const Pb__Table *table, const Value *row, const Pb__TableLink *kin,
                               const Pb__Table *anchor, const GArray *columns, GError **error)
{
    g_autoptr(GString) sql = g_string_new("SELECT DISTINCT ");
    g_autoptr(GPtrArray) parameters = g_ptr_array_new_null_terminated(0, g_free, TRUE);

    given_row_append_select(sql, anchor, columns);
    g_string_append(sql, " WHERE true");
    for (size_t i = 0; i < kin->n_own; i++) {
        const int64_t own = table_find_column(table, kin->own[i]);

        quote_identifier(g_string_append(sql, " AND "),
                         anchor->columns[table_find_column(anchor, kin->theirs[i])]->name);
        g_string_append_printf(sql, " = convert_from(decode($%zu, 'base64'), getdatabaseencoding())::%s%s", i + 1,
                               table->columns[own]->base_type, row[own].kind == VALUE_TEXT ? "" : " AND false");
        g_ptr_array_add(parameters, g_base64_encode((const guchar *)row[own].text, row[own].length));
    }
    g_string_append_printf(sql, " ORDER BY 1 LIMIT %d", MOST_ROWS + 1);
    return database_query(tracer->database, sql->str, (const char *const *)parameters->pdata, error);
}

static Value *read_row(const Tracer *tracer, const Pb__Table *table, const GArray *columns, const PGresult *rows,
                       int number)
{
    Value *row = g_new(Value, table->n_columns + 1);

    for (size_t i = 0; i < table->n_columns; i++) {
        row[i] = (Value){.kind = VALUE_ABSENT};
    }
    for (guint i = 0; i < columns->len; i++) {
        char *text = PQgetisnull(rows, number, (int)i) ? NULL : result_bytes(rows, number, (int)i);

        g_ptr_array_add(tracer->chain->texts, text);
        row[g_array_index(columns, uint32_t, i)] = given_value(text);
    }
    return row;
}

static bool narrow(Tracer *tracer, const Pb__Table *table, const Value *row, SpokeSet by_rule, unsigned depth,
                   bool *gets, GError **error);

/* Takes over `row`. Adds the spokes that get it to the filter of its dependent row. */
static bool trace_row(Tracer *tracer, AnchorRow link, CompiledRule *routes, bool is_shown, FollowFilter *filter,
                      GError **error)
{
    GArray *links = tracer->chain->links;
    const guint place = links->len;
    SpokeSet set = {0};

    link.gets = g_new0(bool, tracer->resolved->whole.n_spokes + 1);
    g_array_append_val(links, link);
    if (link.row == NULL) {
        return true;
    }
    if (!rule_match(routes, link.row, &set)) {
        return error_set(error, ERROR_PROBLEM, "%s: " RULE_FAILED_REASON, link.table->label);
    }
    const bool sound = narrow(tracer, link.table, link.row, set, link.depth + 1, link.gets, error);
    for (uint32_t spoke = 0; spoke < filter->spoke_count; spoke++) {
        if (link.gets[spoke] && follow_filter_add(filter, spoke)) {
            is_shown = is_shown || links->len < MOST_ROWS;
        }
    }
    g_array_set_size(links, is_shown ? links->len : place);
    return sound;
}

static bool trace_kin(Tracer *tracer, const Pb__Table *table, const Value *row, const Pb__TableLink *kin,
                      unsigned depth, FollowFilter *filter, GError **error)
{
    const Pb__Plan *plan = &tracer->resolved->whole;
    const Pb__Table *anchor = plan->tables[plan_find_anchor(plan, table, kin)];
    g_autoptr(CompiledRule) routes = resolved_compile(tracer->resolved, anchor, error);
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    AnchorRow link = {.depth = depth, .is_parent = kin->is_parent, .table = anchor};

    if (routes == NULL) {
        return false;
    }
    add_attnums(columns, anchor, kin->theirs, kin->n_theirs);
    follow_trace_add_columns(columns, anchor, routes);
    g_autoptr(PGresult) rows = select_givers(tracer, table, row, kin, anchor, columns, error);
    bool sound = rows != NULL && (PQntuples(rows) > 0 || trace_row(tracer, link, routes, true, filter, error));
    for (int i = 0; sound && i < PQntuples(rows) && !tracer->chain->is_cut_short; i++) {
        link.row = read_row(tracer, anchor, columns, rows, i);
        sound = trace_row(tracer, link, routes, i < SHOWN_ROWS, filter, error);
        tracer->chain->is_cut_short = ++tracer->rows > MOST_ROWS;
    }
    return sound;
}

static bool narrow(Tracer *tracer, const Pb__Table *table, const Value *row, SpokeSet by_rule, unsigned depth,
                   bool *gets, GError **error)
{
    g_auto(FollowFilter) filter = follow_filter_new(tracer->resolved->whole.n_spokes);

    for (size_t i = 0; i < table->routing->n_links; i++) {
        follow_filter_begin_link(&filter, table->routing->links[i]->is_parent);
        if (!trace_kin(tracer, table, row, table->routing->links[i], depth, &filter, error)) {
            return false;
        }
    }
    const SpokeSet set = follow_filter_apply(&filter, by_rule);
    for (uint32_t i = 0; i < set.count; i++) {
        gets[set.spokes[i]] = true;
    }
    return true;
}

FollowTrace *follow_trace_read(Database *database, const ResolvedTables *resolved, const Pb__Table *table,
                               const Value *row, SpokeSet by_rule, bool *gets, GError **error)
{
    g_autoptr(FollowTrace) chain = g_new(FollowTrace, 1);

    *chain = (FollowTrace){g_array_new(FALSE, FALSE, sizeof(AnchorRow)), false, g_ptr_array_new_with_free_func(g_free)};
    g_array_set_clear_func(chain->links, link_clear);
    return narrow(&(Tracer){database, resolved, chain, 0}, table, row, by_rule, 0, gets, error)
               ? g_steal_pointer(&chain)
               : NULL;
}

void follow_trace_free(FollowTrace *chain)
{
    g_array_unref(chain->links);
    g_ptr_array_unref(chain->texts);
    g_free(chain);
}
