#include "routing/snapshot/snapshot_router.h"

#include "plan/capture_config.h"
#include "plan/generated_columns.h"
#include "plan/table_links.h"
#include "proto/message.h"
#include "routing/output/row_move.h"
#include "routing/snapshot/rule_diff.h"

struct SnapshotRouter {
    const Pb__Cut *cut;
    Pb__Cut *whole; /* the cut, with the generated columns that the snapshot's rows have appended */
    const SnapshotJobs *jobs;
    size_t spoke_count;
    SnapshotOutput *outputs;
    ChangeCounts *counts;
    GHashTable *constants;
    GHashTable *former_constants;
    LinkGraphs graphs;
    Fanout *fanout;
    RowKeeper *keeper;
    uint32_t *room;   /* two places for each spoke */
    bool *is_aborted; /* for each table */
    SnapshotRouterProgress progress;
    uint64_t *arrived; /* rows for each spoke */

    const Pb__Table *table; /* the current table, or NULL */
    uint32_t index;
    RuleDiff *diff;
    uint64_t unrouted;    /* the table's rows that go to no spoke */
    bool has_rule_failed; /* for a row of the table */
    Change change;
};

static bool open_link_graphs(SnapshotRouter *router, const char *directory, GError **error)
{
    const Pb__Cut *cut = router->cut;
    g_autofree char *former = g_strconcat(directory, "-former", NULL);

    if ((router->graphs.present = link_graph_new(cut->plan, error)) == NULL ||
        (cut->former != NULL && (router->graphs.former = link_graph_new(cut->former, error)) == NULL)) {
        return false;
    }
    link_graph_use_scratch(router->graphs.present, router->jobs->is_read, directory);
    if (cut->former != NULL) {
        link_graph_use_scratch(router->graphs.former, NULL, former);
    }
    return true;
}

SnapshotRouter *snapshot_router_new(const Pb__Cut *cut, const SnapshotJobs *jobs, const SnapshotOutput *outputs,
                                    const char *directory, ChangeCounts *counts, GError **error)
{
    g_autoptr(SnapshotRouter) router = g_new0(SnapshotRouter, 1);
    g_autofree BlockBuilder **rows = g_new(BlockBuilder *, cut->plan->n_spokes);

    for (size_t spoke = 0; spoke < cut->plan->n_spokes; spoke++) {
        rows[spoke] = outputs[spoke].rows;
    }
    router->cut = cut;
    router->spoke_count = cut->plan->n_spokes;
    router->whole = cut_with_appended(cut);
    router->jobs = jobs;
    router->outputs = g_memdup2(outputs, router->spoke_count * sizeof(SnapshotOutput));
    router->counts = counts;
    router->constants = plan_constants(cut->plan);
    router->former_constants = plan_constants(cut->former);
    router->fanout = fanout_new(router->whole->plan, rows, NULL);
    router->room = g_new(uint32_t, 2 * router->spoke_count);
    router->progress.arrived = router->arrived = g_new0(uint64_t, router->spoke_count);
    router->is_aborted = g_new0(bool, cut->plan->n_tables + 1);
    router->keeper = row_keeper_new(cut, jobs, router->outputs, router->fanout);
    return open_link_graphs(router, directory, error) ? g_steal_pointer(&router) : NULL;
}

void snapshot_router_free(SnapshotRouter *router)
{
    g_clear_pointer(&router->diff, rule_diff_free);
    g_clear_pointer(&router->graphs.former, link_graph_free);
    g_clear_pointer(&router->graphs.present, link_graph_free);
    row_keeper_free(router->keeper);
    g_free(router->arrived);
    g_free(router->is_aborted);
    g_free(router->room);
    fanout_free(router->fanout);
    message_free(router->whole);
    g_hash_table_unref(router->former_constants);
    g_hash_table_unref(router->constants);
    g_free(router->outputs);
    g_free(router);
}

SnapshotRouterProgress snapshot_router_progress(const SnapshotRouter *router)
{
    return router->progress;
}

static bool takes_table(const SnapshotRouter *router, size_t spoke)
{
    return snapshot_jobs_has(router->jobs, router->index, spoke);
}

/* `output` may be NULL. */
static bool send_message(SnapshotRouter *router, BlockBuilder *output, RecordKind kind, const void *message,
                         GError **error)
{
    if (output == NULL) {
        return true;
    }
    record_write_message(fanout_buffer(router->fanout), kind, router->index, message);
    return fanout_write(router->fanout, output, cursor_over_string(router->fanout->bytes), error);
}

static bool close_table(SnapshotRouter *router, GError **error)
{
    bool sent = link_graph_check(router->graphs.present, error) &&
                (router->graphs.former == NULL || link_graph_check(router->graphs.former, error));

    if (router->table != NULL && router->counts != NULL) {
        change_counts_table(router->counts, router->table->label)->unrouted_rows = router->unrouted;
    }
    sent = sent && row_keeper_end_table(router->keeper, router->table != NULL, error);
    router->table = NULL;
    g_clear_pointer(&router->diff, rule_diff_free);
    return sent;
}

/* With only a part of an anchor's rows, the table's rows would miss their spokes. */
static bool check_anchors(const SnapshotRouter *router, const Pb__Table *table, GError **error)
{
    for (size_t i = 0; i < table->routing->n_links; i++) {
        const int64_t anchor = plan_find_anchor(router->cut->plan, table, table->routing->links[i]);

        if (anchor >= 0 && router->is_aborted[anchor]) {
            return error_set(error, ERROR_CORRUPT, "a snapshot has %s without its anchor", table->label);
        }
    }
    return true;
}

static bool abort_table(SnapshotRouter *router, const Record *record, GError **error)
{
    if (router->index == record->table) {
        router->table = NULL;
    }
    bool sent = record_table(record, router->cut->plan, error) != NULL && close_table(router, error);

    if (sent) {
        router->is_aborted[record->table] = true;
    }
    for (size_t spoke = 0; sent && spoke < router->spoke_count; spoke++) {
        sent = !snapshot_jobs_has(router->jobs, record->table, spoke) ||
               fanout_write(router->fanout, router->outputs[spoke].rows, record->whole, error);
    }
    return sent;
}

static bool open_table(SnapshotRouter *router, const Record *record, GError **error)
{
    const TableRule present = {router->cut->plan, router->constants, record_table(record, router->cut->plan, error)};

    if (present.table == NULL || !check_anchors(router, present.table, error) || !close_table(router, error)) {
        return false;
    }
    const TableRule former = {router->cut->former, router->former_constants,
                              router->jobs->tables[record->table].former};
    if ((router->diff = rule_diff_new(&former, &present, router->graphs, error)) == NULL) {
        return false;
    }
    router->table = present.table;
    router->index = record->table;
    router->unrouted = 0;
    row_keeper_begin_table(router->keeper, record->table);
    for (size_t spoke = 0; spoke < router->spoke_count; spoke++) {
        if (takes_table(router, spoke) &&
            !fanout_write(router->fanout, router->outputs[spoke].rows, record->whole, error)) {
            return false;
        }
    }
    return true;
}

/* The spokes of `set` that take the current table. The result borrows `room`. */
static SpokeSet only_takers(const SnapshotRouter *router, SpokeSet set, uint32_t *room)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < set.count; i++) {
        room[count] = set.spokes[i];
        count += takes_table(router, set.spokes[i]);
    }
    return (SpokeSet){room, count};
}

static bool send_row(SnapshotRouter *router, const Record *sent, const RowDiff *row_diff, GError **error)
{
    uint32_t *room = router->room + router->spoke_count;
    const SpokeSet arriving = only_takers(router, row_diff->arriving, room);
    const RowMove move = {.table = router->index,
                          .spokes.leaving = only_takers(router, row_diff->leaving, router->room),
                          .spokes.arriving = row_keeper_add(router->keeper, arriving, sent, room),
                          .old_row = router->change.new_row,
                          .old_count = 1,
                          .new_row = router->change.new_row,
                          .new_count = 1,
                          .encoded = sent};

    router->progress.sent += move.spokes.leaving.count + arriving.count;
    for (uint32_t i = 0; i < arriving.count; i++) {
        router->arrived[arriving.spokes[i]]++;
    }
    return row_move_send(router->fanout, &move, MOVE_ALL, error);
}

static bool route_row(SnapshotRouter *router, const Record *record, GError **error)
{
    RowDiff row_diff = {0};

    if (router->table == NULL || record->table != router->index) {
        return error_set(error, ERROR_CORRUPT, "a snapshot has a row before the definition of its table");
    }
    router->progress.read++;
    if (!record_read_change(record, router->whole->plan->tables[router->index], &router->change, error)) {
        return false;
    }
    router->has_rule_failed = !rule_diff_match(router->diff, router->change.new_row, &row_diff);
    if (router->has_rule_failed) {
        error_set(error, ERROR_PROBLEM, "%s: " RULE_FAILED_REASON, router->table->label);
        return error_hint(error, "run the rule on the source, as a WHERE clause, to see the error");
    }
    router->unrouted += row_diff.present.count == 0;
    const Record *sent = projection_record(router->fanout->projection, record, error);
    return sent != NULL && row_keeper_check_room(router->keeper, error) && send_row(router, sent, &row_diff, error);
}

/* If a table has failed, only the spokes that get it are told of the failure, unless it is an anchor. The other spokes
 * are told that the snapshot was aborted, and ask for another. */
static bool send_ends(SnapshotRouter *router, const Pb__SnapshotEnd *end, GError **error)
{
    const Pb__SnapshotEnd aborted = PB__SNAPSHOT_END__INIT;
    g_autoptr(GHashTable) tables = tables_by_label(router->cut->plan);
    const int64_t failed = index_in(tables, end->table);
    bool sent = end->outcome != PB__SNAPSHOT_END__OUTCOME__COMPLETE || close_table(router, error);

    for (size_t spoke = 0; sent && spoke < router->spoke_count; spoke++) {
        const Pb__SnapshotEnd *own = failed < 0 || snapshot_jobs_has(router->jobs, (size_t)failed, spoke) ||
                                             router->cut->plan->tables[failed]->routing->is_anchor
                                         ? end
                                         : &aborted;
        sent = send_message(router, router->outputs[spoke].rows, RECORD_SNAPSHOT_END, own, error);
    }
    return sent;
}

static bool take_start(SnapshotRouter *router, const Record *record, GError **error)
{
    g_autoptr(Pb__SnapshotStart) start = record_read_message(record, &pb__snapshot_start__descriptor, error);

    router->progress.estimated = start != NULL ? start->estimated_rows : 0;
    return start != NULL;
}

static bool take_end(SnapshotRouter *router, const Record *record, GError **error)
{
    g_autoptr(Pb__SnapshotEnd) end = record_read_message(record, &pb__snapshot_end__descriptor, error);

    router->progress.has_end = true;
    router->progress.is_complete = end != NULL && end->outcome == PB__SNAPSHOT_END__OUTCOME__COMPLETE;
    return end != NULL && send_ends(router, end, error);
}

static bool route_record(void *context, const Record *record, GError **error)
{
    SnapshotRouter *router = context;

    switch (record->kind) {
    case RECORD_INSERT:
        return route_row(router, record, error);
    case RECORD_DEFINITION:
        return open_table(router, record, error);
    case RECORD_TABLE_ABORT:
        return abort_table(router, record, error);
    case RECORD_SNAPSHOT_START:
        return take_start(router, record, error);
    case RECORD_SNAPSHOT_END:
        return take_end(router, record, error);
    default:
        return error_set(error, ERROR_CORRUPT, "a record of kind %u cannot be in a snapshot", record->kind);
    }
}

static bool end_transaction(void *context, GError **error)
{
    SnapshotRouter *router = context;

    return fanout_commit(router->fanout, error) && row_keeper_flush(router->keeper, error);
}

bool snapshot_router_route(SnapshotRouter *router, const BlockHead *head, Cursor records, GError **error)
{
    const bool is_routed = fanout_block(router->fanout, head, records, route_record, end_transaction, router, error);

    router->progress.is_complete = router->progress.is_complete && is_routed;
    return is_routed;
}

void snapshot_router_stop_keeping(SnapshotRouter *router)
{
    row_keeper_stop(router->keeper);
}

bool snapshot_router_send_end(SnapshotRouter *router, const Pb__SnapshotEnd *end, GError **error)
{
    Pb__SnapshotEnd own = *end;

    if (!fanout_commit(router->fanout, error)) {
        return false;
    }
    router->fanout->position.sequence++;
    own.table = router->has_rule_failed ? router->table->label : end->table;
    return send_ends(router, &own, error) && fanout_commit(router->fanout, error);
}
