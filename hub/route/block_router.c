#include "hub/route/block_router.h"

#include "base/log.h"
#include "proto/message.h"
#include "routing/router.h"
#include "trail/reader.h"
#include "trail/snapshot_receiver.h"

#include <inttypes.h>

enum {
    READ_BYTES = 256 << 10
};

struct BlockRouter {
    BlockRouterOptions options;
    TrailReader *reader;
    BlockStream blocks;
    ZSTD_DCtx *decompressor;
    Latch *latch; /* while it runs */
    Pb__Cut *cut;
    Router *router;
    Position routed;
    uint64_t last_seed;
};

BlockRouter *block_router_new(const BlockRouterOptions *options, const Position *routed)
{
    BlockRouter *dispatcher = g_new(BlockRouter, 1);

    *dispatcher = (BlockRouter){.options = *options,
                                .reader = trail_reader_new(options->inbound, routed),
                                .blocks = block_stream_new(),
                                .decompressor = ZSTD_createDCtx(),
                                .routed = *routed};
    return dispatcher;
}

void block_router_free(BlockRouter *dispatcher)
{
    g_clear_pointer(&dispatcher->router, router_free);
    message_free(dispatcher->cut);
    ZSTD_freeDCtx(dispatcher->decompressor);
    block_stream_clear(&dispatcher->blocks);
    trail_reader_free(dispatcher->reader);
    g_free(dispatcher);
}

static bool notice_mark(void *context, const Record *record, const Position *position, GError **error G_GNUC_UNUSED)
{
    const RouteObserver *observer = context;
    const Mark mark = record_read_mark(record);

    if (mark.token != 0) {
        observer->mark(observer->context, mark.token, position->sequence);
    }
    return true;
}

static void tell_unseeded(const BlockRouter *dispatcher)
{
    const RouteObserver *observer = &dispatcher->options.observer;
    StoredTables *keeper = router_stored_tables(dispatcher->router);

    if (keeper->has_changed) {
        keeper->has_changed = false;
        observer->unfilled(observer->context, stored_tables_unfilled(keeper));
    }
}

static bool await_room(const BlockRouter *dispatcher, GError **error)
{
    return dispatcher->options.await_room(dispatcher->options.context, dispatcher->latch, error);
}

static bool store_row(void *rows, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    return record->kind == RECORD_SNAPSHOT_START || stored_tables_fill(rows, record, error);
}

static bool after_stored_block(void *context, const Block *block G_GNUC_UNUSED, Cursor records G_GNUC_UNUSED,
                               GError **error)
{
    return await_room(context, error);
}

/* This thread reads the snapshot itself, so routing stands exactly at the cut meanwhile. An incomplete snapshot is not
 * a failure: the row store still lacks those tables, and the hub asks for another. */
static bool fill_row_store(BlockRouter *dispatcher, GError **error)
{
    const RouteObserver *observer = &dispatcher->options.observer;
    StoredTables *keeper = router_stored_tables(dispatcher->router);
    g_autoptr(TrailReceiver) trail = observer->open_snapshot(observer->context, dispatcher->cut->snapshot);
    g_auto(SnapshotReceiver) snapshot = {.visit = store_row, .context = keeper};

    if (trail != NULL && !snapshot_receiver_run(&snapshot, trail, after_stored_block, dispatcher, error)) {
        return false;
    }
    const bool is_complete = snapshot_receiver_outcome(&snapshot) == PB__SNAPSHOT_END__OUTCOME__COMPLETE;
    if (snapshot.cause != NULL) {
        log_error("hub", "got only a part of the snapshot for its row store", snapshot.cause);
    }
    if (!stored_tables_end_fill(keeper, is_complete, error)) {
        return false;
    }
    if (is_complete) {
        log_info("hub", "has put %" PRIu64 " rows into its row store", snapshot.rows);
    }
    return true;
}

/* Spokes have missed the changes to a table that is stalled, also if this cut seeds it. */
static bool pass_new_cut(BlockRouter *dispatcher, uint64_t sequence, GError **error)
{
    StoredTables *keeper = router_stored_tables(dispatcher->router);
    const Pb__Cut *cut = dispatcher->cut;

    for (size_t i = 0; i < cut->plan->n_tables; i++) {
        cut->plan->tables[i]->needs_load |= stored_table_is_stalled(&keeper->by_index[i]);
    }
    if (cut->purpose != PB__PURPOSE__ROW_STORE_FILL || cut->snapshot == 0) {
        return true;
    }
    dispatcher->last_seed = sequence;
    return fill_row_store(dispatcher, error);
}

static bool take_cut(BlockRouter *dispatcher, const Block *block, GError **error)
{
    RouteObserver *observer = &dispatcher->options.observer;
    const BlockHead *head = &block->head;
    const bool is_new = head->through.sequence > dispatcher->routed.sequence;

    g_clear_pointer(&dispatcher->router, router_free);
    message_free(dispatcher->cut);
    dispatcher->cut = block_cut(block, error);
    BlockBuilder *const *outputs =
        dispatcher->cut != NULL
            ? spoke_trails_serve(dispatcher->options.outbound, dispatcher->cut->plan, head->after, error)
            : NULL;
    if (outputs != NULL) {
        dispatcher->router = router_new(dispatcher->cut, is_new, outputs, dispatcher->options.rows,
                                        &(RouterObserver){notice_mark, observer, dispatcher->options.tally}, error);
    }
    if (dispatcher->router == NULL || (is_new && !pass_new_cut(dispatcher, head->through.sequence, error))) {
        return false;
    }
    tell_unseeded(dispatcher);
    observer->cut(observer->context, dispatcher->cut, head->through.sequence,
                  spoke_trails_by_name(dispatcher->options.outbound));
    return !is_new || router_send_cut(dispatcher->router, &head->through, error);
}

static bool take_changes(BlockRouter *dispatcher, const Block *block, GError **error)
{
    if (dispatcher->router == NULL) {
        return error_set(error, ERROR_CORRUPT, "the inbound trail has changes before its first cut");
    }
    g_autoptr(GBytes) records = block_records(block, dispatcher->decompressor, error);
    return records != NULL && router_route(dispatcher->router, &block->head, cursor_over_bytes(records), error);
}

static bool route_block(BlockRouter *dispatcher, const Block *block, GError **error)
{
    const BlockHead *head = &block->head;
    const Position before = {.epoch = head->through.epoch, .sequence = head->after, .time_us = head->after_time_us};

    if (head->part == 0 && head->after > dispatcher->routed.sequence) {
        if (dispatcher->router != NULL) {
            stored_tables_invalidate_all(router_stored_tables(dispatcher->router));
        }
        if (!spoke_trails_gap(dispatcher->options.outbound, &before, error)) {
            return false;
        }
    }
    if (!(head->describes ? take_cut(dispatcher, block, error) : take_changes(dispatcher, block, error))) {
        return false;
    }
    tell_unseeded(dispatcher);
    if (!head->open && head->through.sequence > dispatcher->routed.sequence) {
        dispatcher->routed = head->through;
    }
    return true;
}

bool block_router_run(BlockRouter *dispatcher, Latch *latch, GError **error)
{
    const Block *block = NULL;

    dispatcher->latch = latch;
    while (latch_check(latch, error) && block_stream_next(&dispatcher->blocks, &block, error)) {
        if (block != NULL) {
            /* A large transaction needs as much room again as it took when it came. */
            if ((block->head.part > 0 && !await_room(dispatcher, error)) || !route_block(dispatcher, block, error)) {
                return false;
            }
            continue;
        }
        GString *input = block_stream_input(&dispatcher->blocks);
        const size_t before = input->len;
        if (!trail_reader_read(dispatcher->reader, READ_BYTES, input, error)) {
            return false;
        }
        if (input->len == before) {
            return before == 0 || error_set(error, ERROR_CORRUPT, "the inbound trail ends in the middle of a block");
        }
    }
    return false;
}

Position block_router_position(const BlockRouter *dispatcher)
{
    return dispatcher->routed;
}

uint64_t block_router_last_fill(const BlockRouter *dispatcher)
{
    return dispatcher->last_seed;
}
