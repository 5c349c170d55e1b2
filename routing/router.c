#include "routing/router.h"

#include "proto/message.h"
#include "proto/projection.h"
#include "routing/cut_views.h"
#include "routing/router_plan.h"

struct Router {
    const Pb__Cut *cut;
    const Pb__Plan *plan; /* the cut's, or else this: */
    Pb__Plan *amended;
    uint64_t amended_in; /* the sequence of the transaction */
    RouterObserver observer;
    Packer **outputs;
    GPtrArray *routes;  /* of Routes, for each table; NULL for one with a problem */
    uint32_t *everyone; /* the index of each spoke */
    Sheet **sheets;     /* for each table */
    Sheet *total;       /* NULL without a tally */
    uint32_t *numbers;  /* of each spoke in the tally */
    Sieve *sieve;
    Fanout fanout;
    Change change;
};

static size_t spoke_count(const Router *router)
{
    return router->cut->plan->n_spokes;
}

static void open_sheets(Router *router, Tally *tally)
{
    const Pb__Plan *plan = router->cut->plan;

    router->total = tally_total(tally);
    router->sheets = g_new(Sheet *, plan->n_tables);
    router->numbers = g_new(uint32_t, plan->n_spokes);
    for (size_t i = 0; i < plan->n_tables; i++) {
        router->sheets[i] = tally_sheet(tally, plan->tables[i]->label);
    }
    for (size_t i = 0; i < plan->n_spokes; i++) {
        router->numbers[i] = tally_number(tally, plan->spokes[i]->name);
    }
}

Router *router_new(const Pb__Cut *cut, Packer *const *outputs, const RouterObserver *observer, GError **error)
{
    g_autoptr(Router) router = g_new0(Router, 1);

    router->cut = cut;
    router->plan = cut->plan;
    router->observer = *observer;
    router->outputs = g_memdup2(outputs, spoke_count(router) * sizeof(Packer *));
    router->everyone = g_new(uint32_t, spoke_count(router));
    router->fanout.begun = g_ptr_array_new();
    router->sieve = sieve_new(cut->plan);
    for (uint32_t spoke = 0; spoke < spoke_count(router); spoke++) {
        router->everyone[spoke] = spoke;
    }
    if (observer->tally != NULL) {
        open_sheets(router, observer->tally);
    }
    router->routes = plan_compile(cut->plan, error);
    return router->routes != NULL ? g_steal_pointer(&router) : NULL;
}

void router_free(Router *router)
{
    g_clear_pointer(&router->routes, g_ptr_array_unref);
    g_ptr_array_unref(router->fanout.begun);
    sieve_free(router->sieve);
    message_free(router->amended);
    g_free(router->numbers);
    g_free(router->sheets);
    g_free(router->everyone);
    g_free(router->outputs);
    g_free(router);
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

static void count_sent(Router *router, uint32_t spoke, const Record *record, TallyKind kind)
{
    if (router->total != NULL) {
        sheet_add(router->sheets[record->table], router->numbers[spoke], kind);
        sheet_add(router->total, router->numbers[spoke], kind);
    }
}

static bool forward_change(Router *router, SpokeSet set, const Record *record, GError **error)
{
    const TallyKind kind = record->kind == RECORD_INSERT   ? TALLY_INSERT
                           : record->kind == RECORD_UPDATE ? TALLY_UPDATE
                                                           : TALLY_DELETE;

    for (uint32_t i = 0; i < set.count; i++) {
        count_sent(router, set.spokes[i], record, kind);
    }
    return forward_to(router, set, record, error);
}

static bool give_up_on_row(Router *router, const Record *record, GError **error)
{
    g_autoptr(GString) notice = g_string_new(NULL);

    record_write(notice, RECORD_NEEDS_LOAD, record->table, UNJUDGED_REASON, strlen(UNJUDGED_REASON));
    Cursor cursor = cursor_over(notice->str, notice->len);
    Record written;
    return record_read(&cursor, &written, error) && forward_to(router, everyone(router), &written, error);
}

static bool send_row(Router *router, uint32_t spoke, const Record *update, RecordKind kind, size_t columns,
                     GError **error)
{
    Packer *output = router->outputs[spoke];

    record_write_row(fanout_records(&router->fanout, output), kind, update->table,
                     kind == RECORD_INSERT ? router->change.new_row : router->change.old_row, columns);
    return packer_spill(output, error);
}

/* Walks the spokes that had the row and those that have it now, both ascending. */
static bool route_move(Router *router, const Record *record, SpokeSet before, SpokeSet after, GError **error)
{
    const Pb__Table *table = router->plan->tables[record->table];
    Change *change = &router->change;
    bool sent = true;

    row_keep_identity(table, change->old_row);
    sieve_row(router->sieve, record->table, change->new_row);
    const size_t columns = sieve_row(router->sieve, record->table, change->old_row);
    if (after.count > 0 && !row_is_whole(change->new_row, columns)) {
        return give_up_on_row(router, record, error);
    }
    for (uint32_t had = 0, has = 0; sent && (had < before.count || has < after.count);) {
        const uint32_t leaving = had < before.count ? before.spokes[had] : UINT32_MAX;
        const uint32_t arriving = has < after.count ? after.spokes[has] : UINT32_MAX;
        if (leaving < arriving) {
            count_sent(router, leaving, record, record->kind == RECORD_DELETE ? TALLY_DELETE : TALLY_MOVE_OUT);
            sent = send_row(router, leaving, record, RECORD_DELETE, columns, error);
        } else if (arriving < leaving) {
            count_sent(router, arriving, record, TALLY_MOVE_IN);
            sent = send_row(router, arriving, record, RECORD_INSERT, columns, error);
        } else {
            count_sent(router, arriving, record, TALLY_UPDATE);
            sent = forward(router, arriving, record, error);
        }
        had += leaving <= arriving;
        has += arriving <= leaving;
    }
    return sent;
}

static bool changes_routing(const Routes *routes, const Change *change)
{
    size_t count = 0;
    const uint32_t *columns = routes_columns(routes, &count);

    for (size_t i = 0; i < count; i++) {
        if (!value_equal(&change->old_row[columns[i]], &change->new_row[columns[i]])) {
            return true;
        }
    }
    return false;
}

static bool route_change(Router *router, const Record *record, GError **error)
{
    const Pb__Table *table = record_table(record, router->plan, error);
    Change *change = &router->change;
    SpokeSet before = {0};
    SpokeSet after = {0};

    if (table == NULL) {
        return false;
    }
    Routes *routes = router->routes->pdata[record->table];

    const Record *sent = sieve_record(router->sieve, record, error);
    if (sent == NULL || routes == NULL) {
        return sent != NULL;
    }
    if (router->total != NULL) {
        counter_add(&router->total->changes);
    }
    if (table->where[0] == '\0') {
        return forward_change(router, everyone(router), sent, error);
    }
    if (!record_read_change(record, table, change, error)) {
        return false;
    }
    const bool may_leave =
        record->kind == RECORD_DELETE || (record->kind == RECORD_UPDATE && changes_routing(routes, change));
    if ((may_leave && !routes_match(routes, change->old_row, &before)) ||
        (record->kind != RECORD_DELETE && !routes_match(routes, change->new_row, &after))) {
        return give_up_on_row(router, record, error);
    }
    if (after.count == 0 && record->kind != RECORD_DELETE && router->total != NULL) {
        counter_add(&router->sheets[record->table]->unrouted_changes);
    }
    return may_leave ? route_move(router, sent, before, after, error) : forward_change(router, after, sent, error);
}

static bool pass_mark(Router *router, const Record *record, GError **error)
{
    Mark mark = record_read_mark(record);
    bool sent = true;

    mark.routed_us = g_get_real_time();
    for (size_t spoke = 0; sent && spoke < spoke_count(router); spoke++) {
        record_write_mark(fanout_records(&router->fanout, router->outputs[spoke]), &mark);
        sent = packer_spill(router->outputs[spoke], error);
    }
    return sent;
}

static bool amend(Router *router, const Record *record, GError **error)
{
    g_autoptr(GHashTable) constants = plan_constants(router->cut->plan);

    if (record_table(record, router->plan, error) == NULL) {
        return false;
    }
    g_clear_pointer(&router->routes->pdata[record->table], routes_free);
    router->amended = router->amended != NULL ? router->amended : message_copy(router->plan);
    router->amended_in = router->fanout.position.sequence;
    router->plan = router->amended;

    const Pb__Table *table = record_amend(record, router->amended, error);
    sieve_free(router->sieve);
    router->sieve = sieve_new(router->plan);
    if (table == NULL || (router->routes->pdata[record->table] =
                              ruling_compile(&(Ruling){router->plan, constants, table}, error)) == NULL) {
        return false;
    }
    g_autoptr(Pb__Table) view = table_as_sent(table);
    bool sent = true;
    for (size_t spoke = 0; sent && spoke < spoke_count(router); spoke++) {
        record_write_message(fanout_records(&router->fanout, router->outputs[spoke]), RECORD_AMENDMENT, record->table,
                             view);
        sent = packer_spill(router->outputs[spoke], error);
    }
    return sent;
}

/* Capture was cut off before the cut that follows an amendment, and goes on under the last. */
static bool revert(Router *router, GError **error)
{
    sieve_free(router->sieve);
    g_ptr_array_unref(router->routes);
    g_clear_pointer(&router->amended, message_free);
    router->plan = router->cut->plan;
    router->sieve = sieve_new(router->plan);
    router->routes = plan_compile(router->plan, error);
    return router->routes != NULL;
}

static bool route_record(void *context, const Record *record, GError **error)
{
    Router *router = context;

    if (router->amended != NULL && router->amended_in != router->fanout.position.sequence && !revert(router, error)) {
        return false;
    }

    switch (record->kind) {
    case RECORD_INSERT:
    case RECORD_UPDATE:
    case RECORD_DELETE:
        return route_change(router, record, error);
    case RECORD_AMENDMENT:
        return amend(router, record, error);
    case RECORD_TRUNCATE:
    case RECORD_SEQUENCES:
    case RECORD_NEEDS_LOAD:
        return forward_to(router, everyone(router), record, error);
    case RECORD_MARK:
        return router->observer.notice(router->observer.context, record, &router->fanout.position, error) &&
               pass_mark(router, record, error);
    default:
        return error_set(error, ERROR_CORRUPT, "a record of kind %u cannot be routed", record->kind);
    }
}

bool router_route(Router *router, const BlockHead *head, Cursor records, GError **error)
{
    return fanout_block(&router->fanout, head, records, route_record, router, error);
}

bool router_send_cut(Router *router, const Position *position, GError **error)
{
    g_autoptr(CutViews) views = cut_views_new(router->cut);

    for (size_t spoke = 0; spoke < spoke_count(router); spoke++) {
        if (!packer_cut(router->outputs[spoke], position, cut_views_for(views, spoke), error)) {
            return false;
        }
    }
    return true;
}
