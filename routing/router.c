#include "routing/router.h"

#include "plan/partial_cut.h"
#include "plan/spoke_view.h"
#include "plan/table_links.h"
#include "proto/message.h"
#include "routing/compile/plan_rules.h"
#include "routing/follow/commit_router.h"
#include "routing/spoke_view.h"

struct Router {
    Pb__Cut *cut;
    const Pb__Plan *plan; /* the cut's, or else this: */
    Pb__Plan *amended;    /* borrows all from the cut's plan but the tables that have changed */
    uint64_t amended_in;  /* the sequence of the transaction */
    RouterObserver observer;
    BlockBuilder **outputs;
    GPtrArray *rules;           /* of Routes, for each table; NULL for one with a problem */
    uint32_t *everyone;         /* the index of each spoke */
    TableCounts **table_counts; /* for each table */
    TableCounts *total;         /* NULL without a tally */
    uint32_t *numbers;          /* of each spoke in the tally */
    uint32_t *room[3];          /* for spoke_sets_compare() */
    GString *bytes;
    Projection *projection;
    RowStore *store;
    StoredTables *stored_tables;
    CommitRouter *commit_router;
    Fanout fanout;
    Change change;
};

static size_t spoke_count(const Router *router)
{
    return router->cut->plan->n_spokes;
}

static void open_counts(Router *router, ChangeCounts *counts)
{
    const Pb__Plan *plan = router->cut->plan;

    router->total = change_counts_total(counts);
    router->table_counts = g_renew(TableCounts *, router->table_counts, plan->n_tables);
    router->numbers = g_renew(uint32_t, router->numbers, plan->n_spokes);
    for (size_t i = 0; i < plan->n_tables; i++) {
        router->table_counts[i] = change_counts_table(counts, plan->tables[i]->label);
    }
    for (size_t i = 0; i < plan->n_spokes; i++) {
        router->numbers[i] = change_counts_number(counts, plan->spokes[i]->name);
    }
}

static SpokeSet everyone(const Router *router)
{
    return (SpokeSet){router->everyone, (uint32_t)spoke_count(router)};
}

static bool forward(Router *router, uint32_t spoke, const Record *record, GError **error)
{
    return fanout_forward(&router->fanout, router->outputs[spoke], record, error);
}

static bool forward_to(Router *router, SpokeSet set, const Record *record, GError **error)
{
    for (uint32_t i = 0; i < set.count; i++) {
        if (!forward(router, set.spokes[i], record, error)) {
            return false;
        }
    }
    return true;
}

static bool forward_change(Router *router, SpokeSet set, const Record *record, CountKind kind, GError **error)
{
    for (uint32_t i = 0; router->total != NULL && i < set.count; i++) {
        table_counts_add(router->table_counts[record->table], router->numbers[set.spokes[i]], kind);
        table_counts_add(router->total, router->numbers[set.spokes[i]], kind);
    }
    return forward_to(router, set, record, error);
}

static void count_unrouted(Router *router, uint32_t table)
{
    if (router->total != NULL) {
        counter_add(&router->table_counts[table]->unrouted_changes);
    }
}

static CountKind kind_of(const Record *record)
{
    return record->kind == RECORD_INSERT ? COUNT_INSERT : record->kind == RECORD_UPDATE ? COUNT_UPDATE : COUNT_DELETE;
}

static bool give_up_on_row(Router *router, const Record *record, GError **error)
{
    g_autoptr(GString) notice = g_string_new(NULL);

    record_write(notice, RECORD_NEEDS_LOAD, record->table, RULE_FAILED_REASON, strlen(RULE_FAILED_REASON));
    Cursor cursor = cursor_over(notice->str, notice->len);
    Record written;
    return record_read(&cursor, &written, error) && forward_to(router, everyone(router), &written, error);
}

static bool send_row(Router *router, SpokeSet set, uint32_t table, CountKind kind, size_t columns, GError **error)
{
    const bool arrives = kind == COUNT_MOVE_IN;
    Record record;

    if (set.count == 0) {
        return true;
    }
    record_write_row(router->bytes, arrives ? RECORD_INSERT : RECORD_DELETE, table,
                     arrives ? router->change.new_row : router->change.old_row, columns);
    Cursor cursor = cursor_over_string(router->bytes);
    const bool is_sent = record_read(&cursor, &record, error) && forward_change(router, set, &record, kind, error);
    bytes_reset(&router->bytes);
    return is_sent;
}

static bool route_move(Router *router, const Record *record, SpokeSet before, SpokeSet after, GError **error)
{
    const Pb__Table *table = router->plan->tables[record->table];
    Change *change = &router->change;
    const SetChange sets = spoke_sets_compare(before, after, router->room);

    row_keep_identity(table, change->old_row);
    projection_row(router->projection, record->table, change->new_row);
    const size_t columns = projection_row(router->projection, record->table, change->old_row);
    if (after.count > 0 && !row_is_whole(change->new_row, columns)) {
        return give_up_on_row(router, record, error);
    }
    return send_row(router, sets.leaving, record->table, record->kind == RECORD_DELETE ? COUNT_DELETE : COUNT_MOVE_OUT,
                    columns, error) &&
           forward_change(router, sets.staying, record, COUNT_UPDATE, error) &&
           send_row(router, sets.arriving, record->table, COUNT_MOVE_IN, columns, error);
}

static bool changes_routing(const CompiledRule *rules, const Change *change)
{
    size_t count = 0;
    const uint32_t *columns = rule_columns(rules, &count);

    for (size_t i = 0; i < count; i++) {
        if (!value_equal(&change->old_row[columns[i]], &change->new_row[columns[i]])) {
            return true;
        }
    }
    return false;
}

static bool route_by_rule(Router *router, const Record *record, const Pb__Table *table, GError **error)
{
    CompiledRule *rules = router->rules->pdata[record->table];
    const Record *sent = projection_record(router->projection, record, error);
    Change *change = &router->change;
    SpokeSet before = {0};
    SpokeSet after = {0};

    if (sent == NULL || table->routing->where[0] == '\0') {
        return sent != NULL && forward_change(router, everyone(router), sent, kind_of(record), error);
    }
    if (!record_read_change(record, table, change, error)) {
        return false;
    }
    const bool may_leave =
        record->kind == RECORD_DELETE || (record->kind == RECORD_UPDATE && changes_routing(rules, change));
    if ((may_leave && !rule_match(rules, change->old_row, &before)) ||
        (record->kind != RECORD_DELETE && !rule_match(rules, change->new_row, &after))) {
        return give_up_on_row(router, record, error);
    }
    if (after.count == 0 && record->kind != RECORD_DELETE) {
        count_unrouted(router, record->table);
    }
    return may_leave ? route_move(router, sent, before, after, error)
                     : forward_change(router, after, sent, kind_of(record), error);
}

/* An insert, update, delete, truncation or notice. */
static bool route_change(Router *router, const Record *record, GError **error)
{
    const Pb__Table *table = record_table(record, router->plan, error);
    const bool has_rows = record->kind != RECORD_TRUNCATE && record->kind != RECORD_NEEDS_LOAD;

    if (table == NULL || router->rules->pdata[record->table] == NULL) {
        return table != NULL;
    }
    if (has_rows && router->total != NULL) {
        counter_add(&router->total->changes);
    }
    if (router->stored_tables->by_index[record->table].key != NULL) {
        if (!commit_router_take(router->commit_router, record, error)) {
            return false;
        }
        if (table_is_routed_at_commit(table)) {
            return true;
        }
    }
    return has_rows ? route_by_rule(router, record, table, error) : forward_to(router, everyone(router), record, error);
}

static bool deliver(void *context, const Record *record, SpokeSet set, CountKind kind, GError **error)
{
    Router *router = context;

    if (record->kind == RECORD_NEEDS_LOAD) {
        return forward_to(router, everyone(router), record, error);
    }
    if (set.count == 0) {
        count_unrouted(router, record->table);
        return true;
    }
    const Record *sent = projection_record(router->projection, record, error);
    return sent != NULL && forward_change(router, set, sent, kind, error);
}

static bool finish(void *context, GError **error)
{
    return commit_router_flush(((Router *)context)->commit_router, error);
}

static bool compile_missing_rules(Router *router, GError **error)
{
    g_autoptr(GHashTable) constants = plan_constants(router->plan);

    for (size_t i = 0; i < router->plan->n_tables; i++) {
        const Pb__Table *table = router->plan->tables[i];
        void **rules = &router->rules->pdata[i];

        if (*rules == NULL && table->problem[0] == '\0' &&
            (*rules = table_rule_compile(&(TableRule){router->plan, constants, table}, error)) == NULL) {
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
    router->projection = projection_new(router->plan);
    router->stored_tables = stored_tables_new(router->plan, router->rules, router->store, is_new, before, error);
    router->commit_router =
        router->stored_tables != NULL ? commit_router_new(router->stored_tables, deliver, router) : NULL;
    return router->stored_tables != NULL;
}

static void close_plan(Router *router)
{
    g_clear_pointer(&router->commit_router, commit_router_free);
    g_clear_pointer(&router->stored_tables, stored_tables_free);
    g_clear_pointer(&router->projection, projection_free);
}

static bool pass_mark(Router *router, const Record *record, GError **error)
{
    Mark mark = record_read_mark(record);
    bool sent = true;

    mark.routed_us = g_get_real_time();
    for (size_t spoke = 0; sent && spoke < spoke_count(router); spoke++) {
        record_write_mark(fanout_records(&router->fanout, router->outputs[spoke]), &mark);
        sent = block_builder_spill(router->outputs[spoke], error);
    }
    return sent;
}

/* Gives the router a plan in which the table at `index` is its own to replace. */
static void unshare_table(Router *router, uint32_t index)
{
    const Pb__Plan *shared = router->cut->plan;

    if (router->amended == NULL) {
        router->plan = router->amended = g_memdup2(shared, sizeof *shared);
        router->amended->tables = g_memdup2(shared->tables, shared->n_tables * sizeof(Pb__Table *));
    }
    if (router->amended->tables[index] == shared->tables[index]) {
        router->amended->tables[index] = message_copy(shared->tables[index]);
    }
}

/* Goes back to the tables of the cut. */
static void drop_table_changes(Router *router)
{
    close_plan(router);
    router->plan = router->cut->plan;
    if (router->amended == NULL) {
        return;
    }
    for (size_t i = 0; i < router->plan->n_tables; i++) {
        if (router->amended->tables[i] != router->plan->tables[i]) {
            g_clear_pointer(&router->rules->pdata[i], compiled_rule_free);
            message_free(router->amended->tables[i]);
        }
    }
    g_free(router->amended->tables);
    g_clear_pointer(&router->amended, g_free);
}

static bool amend(Router *router, const Record *record, GError **error)
{
    if (record_table(record, router->plan, error) == NULL || !finish(router, error)) {
        return false;
    }
    g_autoptr(Pb__Table) before = message_copy(router->plan->tables[record->table]);
    close_plan(router);
    g_clear_pointer(&router->rules->pdata[record->table], compiled_rule_free);
    unshare_table(router, record->table);
    router->amended_in = router->fanout.position.sequence;
    const Pb__Table *table = record_apply_table_change(record, router->amended, error);
    if (table == NULL || !open_plan(router, false, before, error)) {
        return false;
    }
    g_autoptr(Pb__Table) view = spoke_view_of_table(table);
    bool sent = true;
    for (size_t spoke = 0; sent && spoke < spoke_count(router); spoke++) {
        record_write_message(fanout_records(&router->fanout, router->outputs[spoke]), RECORD_TABLE_CHANGE,
                             record->table, view);
        sent = block_builder_spill(router->outputs[spoke], error);
    }
    return sent;
}

static bool route_record(void *context, const Record *record, GError **error)
{
    Router *router = context;

    /* Capture was stopped between a table change and its cut, and goes on under the last cut. */
    if (router->amended != NULL && router->amended_in != router->fanout.position.sequence) {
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
        return amend(router, record, error);
    case RECORD_SEQUENCES:
        return forward_to(router, everyone(router), record, error);
    case RECORD_MARK:
        return router->observer.notice(router->observer.context, record, &router->fanout.position, error) &&
               pass_mark(router, record, error);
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
    router->outputs = g_memdup2(outputs, spoke_count(router) * sizeof(BlockBuilder *));
    router->everyone = g_new(uint32_t, spoke_count(router));
    router->fanout.begun = g_ptr_array_new();
    router->fanout.finish = finish;
    router->fanout.context = router;
    router->store = store;
    router->bytes = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(router->room); i++) {
        router->room[i] = g_new(uint32_t, spoke_count(router));
    }
    for (uint32_t spoke = 0; spoke < spoke_count(router); spoke++) {
        router->everyone[spoke] = spoke;
    }
    if (observer->counts != NULL) {
        open_counts(router, observer->counts);
    }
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
    if (router->observer.counts != NULL) {
        open_counts(router, router->observer.counts);
    }
    return open_plan(router, is_new, NULL, error);
}

void router_free(Router *router)
{
    drop_table_changes(router);
    g_ptr_array_unref(router->rules);
    g_ptr_array_unref(router->fanout.begun);
    for (size_t i = 0; i < G_N_ELEMENTS(router->room); i++) {
        g_free(router->room[i]);
    }
    g_string_free(router->bytes, TRUE);
    g_free(router->numbers);
    g_free(router->table_counts);
    g_free(router->everyone);
    g_free(router->outputs);
    g_free(router);
}

bool router_route(Router *router, const BlockHead *head, Cursor records, GError **error)
{
    return fanout_block(&router->fanout, head, records, route_record, router, error);
}

StoredTables *router_stored_tables(const Router *router)
{
    return router->stored_tables;
}

bool router_send_cut(Router *router, const Position *position, GError **error)
{
    g_autoptr(SpokeViews) views = spoke_views_new(router->cut);

    for (size_t spoke = 0; spoke < spoke_count(router); spoke++) {
        if (!block_builder_cut(router->outputs[spoke], position, spoke_views_for(views, spoke), error)) {
            return false;
        }
    }
    return true;
}
