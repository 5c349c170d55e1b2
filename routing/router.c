#include "routing/router.h"

#include "plan/partial_cut.h"
#include "plan/spoke_view.h"
#include "plan/table_links.h"
#include "proto/message.h"
#include "routing/compile/plan_rules.h"
#include "routing/follow/commit_router.h"
#include "routing/output/row_move.h"
#include "routing/spoke_cuts.h"

struct Router {
    Pb__Cut *cut;
    const Pb__Plan *plan;   /* the cut's plan, or else `changed_plan` */
    Pb__Plan *changed_plan; /* borrows everything from the cut's plan, except the changed tables */
    uint64_t changed_in;    /* the sequence of the transaction that changed them */
    RouterObserver observer;
    GPtrArray *rules; /* a CompiledRule for each table; NULL for one with a problem */
    RowStore *store;
    StoredTables *stored_tables;
    CommitRouter *commit_router;
    Fanout *fanout;
    uint32_t *room; /* for spoke_sets_compare() */
    Change change;
};

static bool send_to_all(Router *router, Cursor record, GError **error)
{
    return fanout_send(router->fanout, router->fanout->all_spokes, record, error);
}

static bool forward_change(Router *router, SpokeSet set, const Record *record, GError **error)
{
    const CountKind kind = record->kind == RECORD_INSERT   ? COUNT_INSERT
                           : record->kind == RECORD_UPDATE ? COUNT_UPDATE
                                                           : COUNT_DELETE;

    return fanout_send_change(router->fanout, set, record->table, kind, record->whole, error);
}

static bool lacks_sent_value(const Pb__Table *table, const Value *row)
{
    for (size_t i = 0; i < table->n_columns; i++) {
        if (row[i].kind == VALUE_ABSENT && !table_excludes(table, table->columns[i]->name)) {
            return true;
        }
    }
    return false;
}

static bool changes_routing(const CompiledRule *rule, const Change *change)
{
    size_t count = 0;
    const uint32_t *columns = rule_columns(rule, &count);

    for (size_t i = 0; i < count; i++) {
        if (!value_equal(&change->old_row[columns[i]], &change->new_row[columns[i]])) {
            return true;
        }
    }
    return false;
}

static bool route_by_rule(Router *router, const Record *record, const Pb__Table *table, GError **error)
{
    CompiledRule *rule = router->rules->pdata[record->table];
    const Record *sent = projection_record(router->fanout->projection, record, error);
    const bool has_new_row = record->kind != RECORD_DELETE;
    Change *change = &router->change;
    SpokeSet before = {0};
    SpokeSet after = {0};

    if (sent == NULL || table->routing->where[0] == '\0') {
        return sent != NULL && forward_change(router, router->fanout->all_spokes, sent, error);
    }
    if (!record_read_change(record, table, change, error)) {
        return false;
    }
    const bool may_leave = !has_new_row || (record->kind == RECORD_UPDATE && changes_routing(rule, change));
    if ((may_leave && !rule_match(rule, change->old_row, &before)) ||
        (has_new_row && !rule_match(rule, change->new_row, &after)) ||
        (may_leave && after.count > 0 && lacks_sent_value(table, change->new_row))) {
        return fanout_send_needs_load(router->fanout, record->table, PB__LOAD_REASON__RULE_FAILED, NULL, error);
    }
    if (has_new_row && after.count == 0) {
        fanout_count_unrouted(router->fanout, record->table);
    }
    if (!may_leave) {
        return forward_change(router, after, sent, error);
    }
    const RowMove move = {.table = record->table,
                          .spokes = spoke_sets_compare(before, after, router->room),
                          .stay = STAY_UPDATED,
                          .old_row = change->old_row,
                          .old_count = 1,
                          .new_row = change->new_row,
                          .new_count = has_new_row,
                          .encoded = sent};
    return row_move_send(router->fanout, &move, MOVE_ALL, error);
}

/* An insert, update, delete, truncation or RECORD_NEEDS_LOAD. */
static bool route_change(Router *router, const Record *record, GError **error)
{
    const Pb__Table *table = record_table(record, router->plan, error);
    const bool has_rows = record->kind != RECORD_TRUNCATE && record->kind != RECORD_NEEDS_LOAD;

    if (table == NULL || router->rules->pdata[record->table] == NULL) {
        return table != NULL;
    }
    if (has_rows && router->fanout->total != NULL) {
        counter_add(&router->fanout->total->changes);
    }
    if (router->stored_tables->by_index[record->table].key != NULL) {
        if (!commit_router_take(router->commit_router, record, error)) {
            return false;
        }
        if (table_is_routed_at_commit(table)) {
            return true;
        }
    }
    return has_rows ? route_by_rule(router, record, table, error) : send_to_all(router, record->whole, error);
}

static bool compile_missing_rules(Router *router, GError **error)
{
    g_autoptr(GHashTable) constants = plan_constants(router->plan);

    for (size_t i = 0; i < router->plan->n_tables; i++) {
        const Pb__Table *table = router->plan->tables[i];
        void **rule = &router->rules->pdata[i];

        if (*rule == NULL && table->problem[0] == '\0' &&
            (*rule = table_rule_compile(&(TableRule){router->plan, constants, table}, error)) == NULL) {
            return false;
        }
    }
    return true;
}

/* The arguments are as for stored_tables_new(). */
static bool open_plan(Router *router, bool is_new, const Pb__Table *before, GError **error)
{
    if (!compile_missing_rules(router, error)) {
        return false;
    }
    fanout_set_plan(router->fanout, router->plan);
    router->stored_tables = stored_tables_new(router->plan, router->rules, router->store, is_new, before, error);
    if (router->stored_tables == NULL) {
        return false;
    }
    router->commit_router = commit_router_new(router->stored_tables, router->fanout);
    return true;
}

static void close_plan(Router *router)
{
    g_clear_pointer(&router->commit_router, commit_router_free);
    g_clear_pointer(&router->stored_tables, stored_tables_free);
    fanout_set_plan(router->fanout, NULL);
}

static bool route_mark(Router *router, const Record *record, GError **error)
{
    Mark mark = record_read_mark(record);

    mark.routed_us = g_get_real_time();
    record_write_mark(fanout_buffer(router->fanout), &mark);
    return send_to_all(router, cursor_over_string(router->fanout->bytes), error);
}

/* Makes the table at `index` the router's own copy, so that it can be replaced. */
static void unshare_table(Router *router, uint32_t index)
{
    const Pb__Plan *shared = router->cut->plan;

    if (router->changed_plan == NULL) {
        router->plan = router->changed_plan = g_memdup2(shared, sizeof *shared);
        router->changed_plan->tables = g_memdup2(shared->tables, shared->n_tables * sizeof(Pb__Table *));
    }
    if (router->changed_plan->tables[index] == shared->tables[index]) {
        router->changed_plan->tables[index] = message_copy(shared->tables[index]);
    }
}

/* Goes back to the tables of the cut. */
static void drop_table_changes(Router *router)
{
    close_plan(router);
    router->plan = router->cut->plan;
    if (router->changed_plan == NULL) {
        return;
    }
    for (size_t i = 0; i < router->plan->n_tables; i++) {
        if (router->changed_plan->tables[i] != router->plan->tables[i]) {
            g_clear_pointer(&router->rules->pdata[i], compiled_rule_free);
            message_free(router->changed_plan->tables[i]);
        }
    }
    g_free(router->changed_plan->tables);
    g_clear_pointer(&router->changed_plan, g_free);
}

static bool route_table_change(Router *router, const Record *record, GError **error)
{
    if (record_table(record, router->plan, error) == NULL || !commit_router_flush(router->commit_router, error)) {
        return false;
    }
    g_autoptr(Pb__Table) before = message_copy(router->plan->tables[record->table]);
    close_plan(router);
    g_clear_pointer(&router->rules->pdata[record->table], compiled_rule_free);
    unshare_table(router, record->table);
    router->changed_in = router->fanout->position.sequence;
    const Pb__Table *table = record_apply_table_change(record, router->changed_plan, error);
    if (table == NULL || !open_plan(router, false, before, error)) {
        return false;
    }
    g_autoptr(Pb__Table) view = spoke_view_of_table(table);
    record_write_message(fanout_buffer(router->fanout), RECORD_TABLE_CHANGE, record->table, view);
    return send_to_all(router, cursor_over_string(router->fanout->bytes), error);
}

static bool end_transaction(void *context, GError **error)
{
    Router *router = context;

    return commit_router_flush(router->commit_router, error) && fanout_commit(router->fanout, error);
}

static bool route_record(void *context, const Record *record, GError **error)
{
    Router *router = context;

    /* Capture was stopped between a table change and its cut, and goes on under the last cut. */
    if (router->changed_plan != NULL && router->changed_in != router->fanout->position.sequence) {
        drop_table_changes(router);
        if (!open_plan(router, false, NULL, error)) {
            return false;
        }
    }

    switch (record->kind) {
    case RECORD_INSERT:
    case RECORD_UPDATE:
    case RECORD_DELETE:
    case RECORD_TRUNCATE:
    case RECORD_NEEDS_LOAD:
        return route_change(router, record, error);
    case RECORD_TABLE_CHANGE:
        return route_table_change(router, record, error);
    case RECORD_SEQUENCES:
        return send_to_all(router, record->whole, error);
    case RECORD_MARK:
        return router->observer.notice(router->observer.context, record, &router->fanout->position, error) &&
               route_mark(router, record, error);
    default:
        return error_set(error, ERROR_CORRUPT, "a record of kind %u cannot be routed", record->kind);
    }
}

Router *router_new(Pb__Cut *cut, bool is_new, BlockBuilder *const *outputs, RowStore *store,
                   const RouterObserver *observer, GError **error)
{
    g_autoptr(Router) router = g_new0(Router, 1);

    router->cut = cut;
    router->plan = cut->plan;
    router->observer = *observer;
    router->store = store;
    router->fanout = fanout_new(cut->plan, outputs, observer->counts);
    router->room = g_new(uint32_t, 3 * cut->plan->n_spokes);
    router->rules = g_ptr_array_new_with_free_func((GDestroyNotify)compiled_rule_free);
    g_ptr_array_set_size(router->rules, (gint)cut->plan->n_tables);
    return open_plan(router, is_new, NULL, error) ? g_steal_pointer(&router) : NULL;
}

bool router_take_partial_cut(Router *router, Pb__Cut *partial, bool is_new, GError **error)
{
    drop_table_changes(router);
    if (!cut_advance(&router->cut, partial, error)) {
        return false;
    }
    const Pb__PlanEdit *edit = router->cut->edit;
    for (size_t i = edit->n_removed; i-- > 0;) {
        g_ptr_array_remove_index(router->rules, edit->removed[i]);
    }
    for (size_t i = 0; i < edit->n_inserted; i++) {
        g_ptr_array_insert(router->rules, (gint)edit->inserted[i], NULL);
    }
    for (size_t i = 0; i < edit->n_changed; i++) {
        g_clear_pointer(&router->rules->pdata[edit->changed[i]], compiled_rule_free);
    }
    return open_plan(router, is_new, NULL, error);
}

void router_free(Router *router)
{
    drop_table_changes(router);
    g_ptr_array_unref(router->rules);
    fanout_free(router->fanout);
    g_free(router->room);
    g_free(router);
}

bool router_route(Router *router, const BlockHead *head, Cursor records, GError **error)
{
    return fanout_block(router->fanout, head, records, route_record, end_transaction, router, error);
}

StoredTables *router_stored_tables(const Router *router)
{
    return router->stored_tables;
}

bool router_send_cut(Router *router, const Position *position, GError **error)
{
    return spoke_cuts_send(router->cut, position, router->fanout->outputs, error);
}
