#include "hub/route/block_router.h"

#include "base/log.h"
#include "plan/load_reason.h"
#include "plan/partial_cut.h"
#include "proto/message.h"
#include "routing/router.h"
#include "routing/snapshot/snapshot_jobs.h"
#include "trail/reader.h"
#include "trail/snapshot_receiver.h"

#include <inttypes.h>

enum {
    READ_BYTES = 256 << 10
};

struct BlockRouter {
    BlockRouterOptions options;
    TrailReader *reader;
    BlockStream input;
    ZSTD_DCtx *decompressor;
    Latch *latch; /* while it runs */
    Pb__Cut *cut;
    Router *router;
    Position routed;
    uint64_t complete_after;
    uint64_t last_fill;
};

BlockRouter *block_router_new(const BlockRouterOptions *options, const Pb__Checkpoint *checkpoint)
{
    const Position routed = position_from_message(checkpoint->position);
    BlockRouter *blocks = g_new(BlockRouter, 1);

    *blocks = (BlockRouter){.options = *options,
                            .reader = trail_reader_new(options->inbound, &routed),
                            .input = block_stream_new(),
                            .decompressor = ZSTD_createDCtx(),
                            .routed = routed,
                            .complete_after = checkpoint->complete_after};
    return blocks;
}

void block_router_free(BlockRouter *blocks)
{
    g_clear_pointer(&blocks->router, router_free);
    message_free(blocks->cut);
    ZSTD_freeDCtx(blocks->decompressor);
    block_stream_clear(&blocks->input);
    trail_reader_free(blocks->reader);
    g_free(blocks);
}

static bool notify_mark(void *context, const Record *record, const Position *position, GError **error G_GNUC_UNUSED)
{
    const RouteObserver *observer = context;
    const Mark mark = record_read_mark(record);

    if (mark.token != 0) {
        observer->notify(observer->context, (RouteEvent){ROUTE_EVENT_MARK, position->sequence, .token = mark.token});
    }
    return true;
}

static void notify_unfilled(const BlockRouter *blocks)
{
    const RouteObserver *observer = &blocks->options.observer;
    StoredTables *stored = router_stored_tables(blocks->router);

    if (stored->has_changed) {
        stored->has_changed = false;
        observer->notify(observer->context, (RouteEvent){ROUTE_EVENT_UNFILLED, blocks->complete_after,
                                                         .labels = stored_tables_unfilled(stored)});
    }
}

static bool store_row(void *rows, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    return record->kind == RECORD_SNAPSHOT_START || stored_tables_fill(rows, record, error);
}

static bool after_stored_block(void *context, const Block *block G_GNUC_UNUSED, Cursor records G_GNUC_UNUSED,
                               GError **error)
{
    const BlockRouter *blocks = context;

    return blocks->options.await_room(blocks->options.context, blocks->latch, error);
}

/* This thread reads the snapshot itself, so routing stands exactly at the cut meanwhile. An incomplete snapshot is not
 * a failure: the row store still lacks those tables, and the hub asks for another. */
static bool fill_row_store(BlockRouter *blocks, GError **error)
{
    const RouteObserver *observer = &blocks->options.observer;
    StoredTables *stored = router_stored_tables(blocks->router);
    g_autoptr(SnapshotStream) stream = observer->open_snapshot(observer->context, blocks->cut->snapshot);
    g_auto(SnapshotReceiver) snapshot = {.visit = store_row, .context = stored};

    if (stream != NULL && !snapshot_receiver_run(&snapshot, stream, after_stored_block, blocks, error)) {
        return false;
    }
    const bool is_complete = snapshot_receiver_outcome(&snapshot) == PB__SNAPSHOT_END__OUTCOME__COMPLETE;
    if (snapshot.cause != NULL) {
        log_error("hub", "got only a part of the snapshot for its row store", snapshot.cause);
    }
    if (!stored_tables_end_fill(stored, is_complete, error)) {
        return false;
    }
    if (is_complete) {
        log_info("hub", "has put %" PRIu64 " rows into its row store", snapshot.rows);
    }
    return true;
}

/* A spoke that is new, or was dropped, needs the changes from its seed file on, and none before. */
static void keep_changes_after_seed(const BlockRouter *blocks, const char *spoke)
{
    g_autoptr(GHashTable) trails = spoke_trails_by_name(blocks->options.outbound);
    Trail *trail = g_hash_table_lookup(trails, spoke);

    if (trail != NULL && (trail_progress(trail).is_dropped || trail_progress(trail).acknowledged.sequence == 0)) {
        trail_acknowledge(trail, &blocks->routed);
    }
}

/* The spokes have missed the changes of a stalled table. So it needs a load, even if this cut fills the row store. */
static bool handle_new_cut(BlockRouter *blocks, uint64_t sequence, GError **error)
{
    StoredTables *stored = router_stored_tables(blocks->router);
    const Pb__Cut *cut = blocks->cut;

    for (size_t i = 0; i < cut->plan->n_tables; i++) {
        const char *anchor = NULL;
        const Pb__LoadReason reason = stored_table_stall_reason(stored, &stored->by_index[i], &anchor);

        table_request_load(cut->plan->tables[i], reason, anchor);
        blocks->complete_after = reason != PB__LOAD_REASON__NO_LOAD ? sequence : blocks->complete_after;
    }
    /* A fill may be only for the other hub. */
    g_auto(GStrv) unfilled = stored_tables_unfilled(stored);
    if (cut_seeded_spoke(cut) != NULL) {
        keep_changes_after_seed(blocks, cut_seeded_spoke(cut));
    }
    if (cut->purpose != PB__PURPOSE__ROW_STORE_FILL || cut->snapshot == 0 || unfilled[0] == NULL) {
        return true;
    }
    blocks->last_fill = sequence;
    return fill_row_store(blocks, error);
}

static bool advance_router(BlockRouter *blocks, const Block *block, bool is_new, GError **error)
{
    RouteObserver *observer = &blocks->options.observer;
    Pb__Cut *cut = block_cut(block, error);

    if (cut != NULL && cut->edit != NULL && blocks->router != NULL) {
        return router_take_partial_cut(blocks->router, cut, is_new, error);
    }
    g_clear_pointer(&blocks->router, router_free);
    if (!cut_advance(&blocks->cut, cut, error)) {
        return false;
    }
    BlockBuilder *const *outputs =
        spoke_trails_serve(blocks->options.outbound, blocks->cut->plan, block->head.after, error);
    if (outputs != NULL) {
        blocks->router = router_new(blocks->cut, is_new, outputs, blocks->options.rows,
                                    &(RouterObserver){notify_mark, observer, blocks->options.counts}, error);
    }
    return blocks->router != NULL;
}

static bool take_cut(BlockRouter *blocks, const Block *block, GError **error)
{
    const RouteObserver *observer = &blocks->options.observer;
    const BlockHead *head = &block->head;
    const bool is_new = head->through.sequence > blocks->routed.sequence;

    if (!advance_router(blocks, block, is_new, error) ||
        (is_new && !handle_new_cut(blocks, head->through.sequence, error))) {
        return false;
    }
    notify_unfilled(blocks);
    observer->notify(observer->context,
                     (RouteEvent){ROUTE_EVENT_CUT, head->through.sequence, .cut = cut_copy_changes(blocks->cut),
                                  .trails = spoke_trails_by_name(blocks->options.outbound)});
    return !is_new || router_send_cut(blocks->router, &head->through, error);
}

static bool take_changes(BlockRouter *blocks, const Block *block, GError **error)
{
    if (blocks->router == NULL) {
        return error_set(error, ERROR_CORRUPT, "the inbound trail has changes before its first cut");
    }
    g_autoptr(GBytes) records = block_records(block, blocks->decompressor, error);
    return records != NULL && router_route(blocks->router, &block->head, cursor_over_bytes(records), error);
}

static bool route_block(BlockRouter *blocks, const Block *block, GError **error)
{
    const BlockHead *head = &block->head;
    const Position before = {.epoch = head->through.epoch, .sequence = head->after, .time_us = head->after_time_us};

    if (head->part == 0 && head->after > blocks->routed.sequence) {
        blocks->complete_after = head->after;
        blocks->options.observer.notify(blocks->options.observer.context, (RouteEvent){.kind = ROUTE_EVENT_GAP});
        if (blocks->router != NULL) {
            stored_tables_invalidate_all(router_stored_tables(blocks->router));
        }
        if (!spoke_trails_gap(blocks->options.outbound, &before, error)) {
            return false;
        }
    }
    if (!(head->is_cut ? take_cut(blocks, block, error) : take_changes(blocks, block, error))) {
        return false;
    }
    notify_unfilled(blocks);
    if (!head->open && head->through.sequence > blocks->routed.sequence) {
        blocks->routed = head->through;
    }
    return true;
}

bool block_router_run(BlockRouter *blocks, Latch *latch, GError **error)
{
    const Block *block = NULL;

    blocks->latch = latch;
    while (latch_check(latch, error) && block_stream_next(&blocks->input, &block, error)) {
        if (block != NULL) {
            /* Routing a large transaction needs about as much disk space as receiving it did. */
            if ((block->head.part > 0 && !blocks->options.await_room(blocks->options.context, latch, error)) ||
                !route_block(blocks, block, error)) {
                return false;
            }
            continue;
        }
        GString *input = block_stream_input(&blocks->input);
        const size_t before = input->len;
        if (!trail_reader_read(blocks->reader, READ_BYTES, input, error)) {
            return false;
        }
        if (input->len == before) {
            return before == 0 || error_set(error, ERROR_CORRUPT, "the inbound trail ends in the middle of a block");
        }
    }
    return false;
}

Position block_router_position(const BlockRouter *blocks)
{
    return blocks->routed;
}

uint64_t block_router_complete_after(const BlockRouter *blocks)
{
    return blocks->complete_after;
}

uint64_t block_router_last_fill(const BlockRouter *blocks)
{
    return blocks->last_fill;
}
