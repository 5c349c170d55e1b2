#include "routing/router.h"

#include "proto/message.h"
#include "routing/router_plan.h"

struct Router {
    const Pb__Cut *cut;
    RouterInput input;
    RouterObserver observer;
    Packer **outputs;
    GPtrArray *routes;  /* of Routes, for each table; NULL for one with a problem */
    GArray *everyone;   /* the indexes of the spokes that have an output */
    GHashTable **loads; /* for a snapshot: for each spoke, the labels of its tables */
    bool *loads_table;  /* and whether it loads the table that is being copied */
    Position position;
    GPtrArray *begun;          /* the outputs that the present transaction has reached */
    const Pb__Table *unjudged; /* the table of a snapshot's row that could not be routed */
    RowCounts inserts;
    Change change;
};

static size_t spoke_count(const Router *router)
{
    return router->cut->plan->n_spokes;
}

Router *router_new(const Pb__Cut *cut, RouterInput input, Packer *const *outputs, const RouterObserver *observer,
                   GError **error)
{
    g_autoptr(Router) router = g_new0(Router, 1);

    router->cut = cut;
    router->input = input;
    router->observer = *observer;
    router->outputs = g_memdup2(outputs, spoke_count(router) * sizeof(Packer *));
    router->everyone = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    router->loads = g_new0(GHashTable *, spoke_count(router));
    router->loads_table = g_new0(bool, spoke_count(router));
    router->begun = g_ptr_array_new();
    for (uint32_t spoke = 0; spoke < spoke_count(router); spoke++) {
        if (outputs[spoke] != NULL) {
            g_array_append_val(router->everyone, spoke);
        }
        if (outputs[spoke] != NULL && input == ROUTE_SNAPSHOT) {
            router->loads[spoke] = cut_loaded_tables(cut, cut->plan->spokes[spoke]->name);
        }
    }
    router->routes = plan_compile(cut->plan, error);
    return router->routes != NULL ? g_steal_pointer(&router) : NULL;
}

void router_free(Router *router)
{
    for (size_t spoke = 0; spoke < spoke_count(router); spoke++) {
        g_clear_pointer(&router->loads[spoke], g_hash_table_unref);
    }
    g_clear_pointer(&router->routes, g_ptr_array_unref);
    g_ptr_array_unref(router->begun);
    g_array_unref(router->everyone);
    g_free(router->loads);
    g_free(router->loads_table);
    g_free(router->outputs);
    g_free(router);
}

RowCounts router_inserts(const Router *router)
{
    return router->inserts;
}

static SpokeSet everyone(const Router *router)
{
    return (SpokeSet){(const uint32_t *)(void *)router->everyone->data, router->everyone->len};
}

/* The spoke's output, with the present transaction begun in it. */
static Packer *output_for(Router *router, uint32_t spoke)
{
    Packer *output = router->outputs[spoke];

    if (output->current.sequence != router->position.sequence) {
        packer_begin(output, &router->position);
        g_ptr_array_add(router->begun, output);
    }
    return output;
}

static bool commit(Router *router, GError **error)
{
    for (guint i = 0; i < router->begun->len; i++) {
        if (!packer_commit(router->begun->pdata[i], &router->position, error)) {
            return false;
        }
    }
    g_ptr_array_set_size(router->begun, 0);
    return true;
}

static bool forward(Router *router, uint32_t spoke, const Record *record, GError **error)
{
    Packer *output = output_for(router, spoke);
    const size_t length = cursor_left(&record->whole);

    bytes_advance(output->records, put_bytes(bytes_reserve(output->records, length), record->whole.at, length));
    return packer_spill(output, error);
}

static bool forward_to(Router *router, SpokeSet set, const Record *record, GError **error)
{
    const bool to_loaders =
        router->input == ROUTE_SNAPSHOT && (record->kind == RECORD_INSERT || record->kind == RECORD_DEFINITION);

    for (uint32_t i = 0; i < set.count; i++) {
        if (to_loaders && !router->loads_table[set.spokes[i]]) {
            continue;
        }
        router->inserts.sent += record->kind == RECORD_INSERT;
        if (!forward(router, set.spokes[i], record, error)) {
            return false;
        }
    }
    return true;
}

static bool give_up_on_row(Router *router, const Record *record, const Pb__Table *table, GError **error)
{
    static const char reason[] = "its rule cannot be evaluated for a row";
    g_autoptr(GString) notice = g_string_new(NULL);

    if (router->input == ROUTE_SNAPSHOT) {
        router->unjudged = table;
        error_set(error, ERROR_PROBLEM, "%s: %s", table->label, reason);
        return error_hint(error, "run the rule on the source, as a WHERE clause, to see the error");
    }
    record_write(notice, RECORD_NEEDS_LOAD, record->table, reason, strlen(reason));
    Cursor cursor = cursor_over(notice->str, notice->len);
    Record written;
    return record_read(&cursor, &written, error) && forward_to(router, everyone(router), &written, error);
}

static bool send_row(Router *router, uint32_t spoke, RecordKind kind, uint32_t table, const Value *row, GError **error)
{
    Packer *output = output_for(router, spoke);

    record_write_row(output->records, kind, table, row, router->cut->plan->tables[table]->n_columns);
    return packer_spill(output, error);
}

static bool is_whole(const Value *row, size_t columns)
{
    for (size_t i = 0; i < columns; i++) {
        if (row[i].kind == VALUE_ABSENT) {
            return false;
        }
    }
    return true;
}

/* Walks the spokes that had the row and those that have it now, both ascending. */
static bool route_move(Router *router, const Record *record, SpokeSet before, SpokeSet after, GError **error)
{
    const Pb__Table *table = router->cut->plan->tables[record->table];
    Change *change = &router->change;
    bool sent = true;

    if (after.count > 0 && !is_whole(change->new_row, table->n_columns)) {
        return give_up_on_row(router, record, table, error);
    }
    row_keep_identity(table, change->old_row);
    for (uint32_t had = 0, has = 0; sent && (had < before.count || has < after.count);) {
        const uint32_t leaving = had < before.count ? before.spokes[had] : UINT32_MAX;
        const uint32_t arriving = has < after.count ? after.spokes[has] : UINT32_MAX;
        if (leaving < arriving) {
            sent = send_row(router, leaving, RECORD_DELETE, record->table, change->old_row, error);
        } else if (arriving < leaving) {
            sent = send_row(router, arriving, RECORD_INSERT, record->table, change->new_row, error);
        } else {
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
    const Pb__Table *table = record_table(record, router->cut->plan, error);
    Change *change = &router->change;
    SpokeSet before = {0};
    SpokeSet after = {0};

    if (table == NULL) {
        return false;
    }
    Routes *routes = router->routes->pdata[record->table];
    router->inserts.read += record->kind == RECORD_INSERT;
    if (routes == NULL || table->where[0] == '\0') {
        return routes == NULL || forward_to(router, everyone(router), record, error);
    }
    if (!record_read_change(record, table, change, error)) {
        return false;
    }
    const bool may_leave =
        record->kind == RECORD_DELETE || (record->kind == RECORD_UPDATE && changes_routing(routes, change));
    if ((may_leave && !routes_match(routes, change->old_row, &before)) ||
        (record->kind != RECORD_DELETE && !routes_match(routes, change->new_row, &after))) {
        return give_up_on_row(router, record, table, error);
    }
    return may_leave ? route_move(router, record, before, after, error) : forward_to(router, after, record, error);
}

static bool open_table(Router *router, const Record *record, GError **error)
{
    const Pb__Table *table = record_table(record, router->cut->plan, error);

    for (size_t spoke = 0; table != NULL && spoke < spoke_count(router); spoke++) {
        router->loads_table[spoke] =
            router->loads[spoke] != NULL && g_hash_table_contains(router->loads[spoke], table->label);
    }
    return table != NULL && forward_to(router, everyone(router), record, error);
}

/* A table that failed concerns only the spokes that load it. The others ask for another snapshot. */
static bool route_end(Router *router, const Pb__SnapshotEnd *end, GError **error)
{
    const Pb__SnapshotEnd aborted = PB__SNAPSHOT_END__INIT;
    const SpokeSet set = everyone(router);

    for (uint32_t i = 0; i < set.count; i++) {
        GHashTable *loads = router->loads[set.spokes[i]];
        const bool is_concerned = end->table[0] == '\0' || (loads != NULL && g_hash_table_contains(loads, end->table));
        Packer *output = output_for(router, set.spokes[i]);
        record_write_message(output->records, RECORD_SNAPSHOT_END, 0, is_concerned ? end : &aborted);
        if (!packer_spill(output, error)) {
            return false;
        }
    }
    return true;
}

static bool take_end(Router *router, const Record *record, GError **error)
{
    g_autoptr(Pb__SnapshotEnd) end = record_read_message(record, &pb__snapshot_end__descriptor, error);

    return end != NULL && router->observer.notice(router->observer.context, record, &router->position, error) &&
           route_end(router, end, error);
}

static bool route_record(Router *router, const Record *record, GError **error)
{
    switch (record->kind) {
    case RECORD_BEGIN:
        return commit(router, error) && record_read_begin(record, &router->position, error);
    case RECORD_INSERT:
    case RECORD_UPDATE:
    case RECORD_DELETE:
        return route_change(router, record, error);
    case RECORD_DEFINITION:
        return open_table(router, record, error);
    case RECORD_TRUNCATE:
    case RECORD_RESHAPED:
    case RECORD_NEEDS_LOAD:
        return forward_to(router, everyone(router), record, error);
    case RECORD_SNAPSHOT_END:
        return take_end(router, record, error);
    case RECORD_MARK:
    case RECORD_SNAPSHOT_START:
        return router->observer.notice(router->observer.context, record, &router->position, error) &&
               forward_to(router, everyone(router), record, error);
    default:
        return error_set(error, ERROR_CORRUPT, "a record of kind %u cannot be routed", record->kind);
    }
}

bool router_route(Router *router, const BlockHead *head, Cursor records, GError **error)
{
    router->position.epoch = head->through.epoch;
    while (cursor_left(&records) > 0) {
        Record record;
        if (!record_read(&records, &record, error) || !route_record(router, &record, error)) {
            return false;
        }
    }
    return head->open || commit(router, error);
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

bool router_send_end(Router *router, const Pb__SnapshotEnd *end, GError **error)
{
    Pb__SnapshotEnd own = *end;

    if (!commit(router, error)) {
        return false;
    }
    router->position.sequence++;
    own.table = router->unjudged != NULL ? router->unjudged->label : end->table;
    return route_end(router, &own, error) && commit(router, error);
}
