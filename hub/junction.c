#include "hub/junction.h"

#include "base/files.h"
#include "base/log.h"
#include "hub/outbound.h"
#include "hub/seeding.h"
#include "proto/message.h"
#include "routing/router.h"
#include "trail/reader.h"
#include "trail/room.h"
#include "trail/writer.h"

#include <inttypes.h>

#define CHECKPOINT_KEY "checkpoint"

enum {
    READ_BYTES = 256 << 10,
    PAUSE_MS = 100
};

struct Junction {
    JunctionOptions options;
    Pb__Checkpoint *checkpoint;
    TrailWriter *inbound;
    TrailReader *reader;
    BlockStream blocks;
    ZSTD_DCtx *decompressor;
    Press press;
    Outbound *outbound;
    RowStore *rows;
    bool has_seeded; /* since the checkpoint */
    Latch *latch;    /* while it routes */
    Pb__Cut *cut;
    Router *router;
    Position routed;
    uint64_t received_bytes; /* since the checkpoint */
};

static void close_trails(Junction *junction)
{
    g_clear_pointer(&junction->rows, row_store_close);
    g_clear_pointer(&junction->outbound, outbound_close);
    g_clear_pointer(&junction->inbound, trail_writer_close);
}

/* The row store is a file of its own, so that one source's does not hold up another's checkpoints. It commits first,
 * with a copy of the checkpoint, which counts if it is the later one. If it is an earlier one, the store is of no use.
 */
static bool open_rows(Junction *junction, GError **error)
{
    const JunctionOptions *options = &junction->options;
    g_autofree char *directory = g_strdup_printf("%s/%016" PRIx64 "/rows", options->directory, options->epoch);
    g_autoptr(GHashTable) nothing = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(Pb__Checkpoint) copy = NULL;
    Cursor value;

    if ((junction->rows = row_store_open(directory, error)) == NULL) {
        return false;
    }
    if (row_store_bytes(junction->rows) > 0 &&
        drawer_get(row_store_drawer(junction->rows, INVENTORY_DRAWER),
                   cursor_over(CHECKPOINT_KEY, strlen(CHECKPOINT_KEY)), &value)) {
        copy = message_unpack(&pb__checkpoint__descriptor, value.at, cursor_left(&value), NULL);
    }
    const uint64_t sequence = junction->checkpoint->position->sequence;
    if (copy == NULL || copy->position == NULL || copy->position->sequence < sequence) {
        row_store_keep_only(junction->rows, nothing);
    } else if (copy->position->sequence > sequence) {
        message_free(junction->checkpoint);
        junction->checkpoint = g_steal_pointer(&copy);
    }
    return row_store_check(junction->rows, error);
}

static bool commit_rows(Junction *junction, const Pb__Checkpoint *checkpoint, GError **error)
{
    g_autoptr(GBytes) packed = message_pack(checkpoint);

    if (row_store_bytes(junction->rows) > 0) {
        drawer_put(row_store_drawer(junction->rows, INVENTORY_DRAWER),
                   cursor_over(CHECKPOINT_KEY, strlen(CHECKPOINT_KEY)), cursor_over_bytes(packed));
    }
    junction->has_seeded = false;
    return row_store_commit(junction->rows, error);
}

static bool open_trails(Junction *junction, GError **error)
{
    const JunctionOptions *options = &junction->options;
    g_autofree char *inbound = g_strdup_printf("%s/%016" PRIx64 "/inbound", options->directory, options->epoch);
    g_autofree char *spokes = g_strdup_printf("%s/%016" PRIx64 "/spokes", options->directory, options->epoch);

    if (!open_rows(junction, error)) {
        return false;
    }
    junction->routed = position_from_message(junction->checkpoint->position);
    junction->inbound = trail_writer_open_at(inbound, options->trail, junction->routed.sequence, error);
    if (junction->inbound != NULL) {
        junction->outbound = outbound_open(spokes, options->trail, &junction->press, junction->checkpoint, error);
    }
    return junction->outbound != NULL;
}

static Pb__Checkpoint *checkpoint_new(const Position *position)
{
    Pb__Checkpoint *checkpoint = MESSAGE_NEW(checkpoint);

    checkpoint->position = message_from_position(position);
    return checkpoint;
}

/* All here can be had again: from what capture retains, and past that by loads, since the spokes will see the gap. */
static bool start_afresh(Junction *junction, GError **error)
{
    const JunctionOptions *options = &junction->options;

    close_trails(junction);
    message_free(junction->checkpoint);
    junction->checkpoint = checkpoint_new(&(Position){.epoch = options->epoch});
    return directory_remove(options->directory, error) &&
           store_write(options->store, options->source, junction->checkpoint, error) && open_trails(junction, error);
}

static bool recover(Junction *junction, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (junction->checkpoint->position->epoch != junction->options.epoch) {
        return start_afresh(junction, error);
    }
    if (open_trails(junction, &failure)) {
        /* If the last hub was killed as its write failed, the checkpoint is only in the cache. */
        return store_write(junction->options.store, junction->options.source, junction->checkpoint, error);
    }
    if (!error_is(failure, ERROR_CORRUPT)) {
        return error_pass(error, &failure);
    }
    log_error("hub", "takes a source's changes from its capture again", failure);
    return start_afresh(junction, error);
}

Junction *junction_open(const JunctionOptions *options, GError **error)
{
    g_autoptr(Junction) junction = g_new0(Junction, 1);

    junction->options = *options;
    junction->blocks = block_stream_new();
    junction->decompressor = ZSTD_createDCtx();
    junction->press = press_new(PRESS_SMALL);
    junction->checkpoint = store_read(options->store, options->source, error);
    if (junction->checkpoint == NULL || !recover(junction, error)) {
        return NULL;
    }
    junction->reader = trail_reader_new(trail_writer_trail(junction->inbound), &junction->routed);
    return g_steal_pointer(&junction);
}

void junction_close(Junction *junction)
{
    g_clear_pointer(&junction->router, router_free);
    g_clear_pointer(&junction->reader, trail_reader_free);
    close_trails(junction);
    message_free(junction->cut);
    message_free(junction->checkpoint);
    press_clear(&junction->press);
    ZSTD_freeDCtx(junction->decompressor);
    block_stream_clear(&junction->blocks);
    g_free(junction);
}

bool junction_resume(Junction *junction, Position *position, GError **error)
{
    /* Capture takes the position as acknowledged. */
    *position = trail_writer_position(junction->inbound);
    return junction_checkpoint(junction, error) && trail_writer_revert(junction->inbound, error);
}

bool junction_receive(Junction *junction, const Block *block, GError **error)
{
    const BlockHead *head = &block->head;
    const Position end = trail_writer_position(junction->inbound);

    if (head->through.epoch != junction->options.epoch) {
        return error_set(error, ERROR_RETRY, "capture has begun another epoch");
    }
    if (head->through.sequence <= end.sequence) {
        return true;
    }
    if (head->after < end.sequence || position_is_contradicted(&end, head->after, head->after_time_us)) {
        error_set(error, ERROR_PROBLEM,
                  "capture's trail is no longer the one that the hub has taken: it was restored from a backup");
        return error_hint(error, RESET_HINT, junction->options.source);
    }
    junction->received_bytes += cursor_left(&block->whole);
    return trail_writer_sink(junction->inbound, block, error);
}

static bool purge(Junction *junction, GError **error)
{
    return trail_writer_purge(junction->inbound, error) && outbound_purge(junction->outbound, error);
}

bool junction_has_room(const Junction *junction)
{
    return room_on_disk(junction->options.directory, junction->options.trail, ROOM_FOR_HUB) > 0;
}

bool junction_await_room(Junction *junction, Latch *latch, GError **error)
{
    const JunctionOptions *options = &junction->options;

    while (purge(junction, error)) {
        g_autoptr(GError) cause = NULL;
        const bool has_room = room_check_disk(options->directory, options->trail, ROOM_FOR_HUB, &cause);
        options->observer.pause(options->observer.context, cause);
        if (has_room || !latch_sleep(latch, PAUSE_MS, error)) {
            return has_room;
        }
    }
    return false;
}

static bool notice_mark(void *context, const Record *record, const Position *position, GError **error)
{
    const JunctionObserver *observer = context;
    const Mark mark = record_read_mark(record);

    if (record->kind != RECORD_MARK) {
        return error_set(error, ERROR_CORRUPT, "a part of a snapshot is among the changes");
    }
    if (mark.token != 0) {
        observer->mark(observer->context, mark.token, position->sequence);
    }
    return true;
}

static void tell_unseeded(const Junction *junction)
{
    const JunctionObserver *observer = &junction->options.observer;
    Keeper *keeper = router_keeper(junction->router);

    if (keeper->has_news) {
        keeper->has_news = false;
        observer->unseeded(observer->context, keeper_unseeded(keeper));
    }
}

static bool await_room(void *context, GError **error)
{
    Junction *junction = context;

    return junction_has_room(junction) || junction_await_room(junction, junction->latch, error);
}

/* Spokes have missed the changes to a table that is stalled, also if this cut seeds it. */
static bool pass_new_cut(Junction *junction, GError **error)
{
    const JunctionObserver *observer = &junction->options.observer;
    Keeper *keeper = router_keeper(junction->router);
    const Pb__Cut *cut = junction->cut;

    for (size_t i = 0; i < cut->plan->n_tables; i++) {
        cut->plan->tables[i]->needs_load |= member_is_stalled(&keeper->members[i]);
    }
    if (cut->purpose != PB__PURPOSE__SEED || cut->snapshot == 0) {
        return true;
    }
    g_autoptr(TrailReceiver) receiver = observer->open_snapshot(observer->context, cut->snapshot);
    junction->has_seeded = true;
    return seeding_run(&(Seeding){keeper, receiver, junction->decompressor, await_room, junction}, error);
}

static bool take_cut(Junction *junction, const Block *block, GError **error)
{
    JunctionObserver *observer = &junction->options.observer;
    const BlockHead *head = &block->head;
    const bool is_new = head->through.sequence > junction->routed.sequence;

    g_clear_pointer(&junction->router, router_free);
    message_free(junction->cut);
    junction->cut = block_cut(block, error);
    Packer *const *outputs =
        junction->cut != NULL ? outbound_serve(junction->outbound, junction->cut->plan, head->after, error) : NULL;
    if (outputs != NULL) {
        junction->router = router_new(junction->cut, is_new, outputs, junction->rows,
                                      &(RouterObserver){notice_mark, observer, junction->options.tally}, error);
    }
    if (junction->router == NULL || (is_new && !pass_new_cut(junction, error))) {
        return false;
    }
    tell_unseeded(junction);
    observer->cut(observer->context, junction->cut, head->through.sequence, outbound_trails(junction->outbound));
    return !is_new || router_send_cut(junction->router, &head->through, error);
}

static bool take_changes(Junction *junction, const Block *block, GError **error)
{
    if (junction->router == NULL) {
        return error_set(error, ERROR_CORRUPT, "the inbound trail has changes before its first cut");
    }
    g_autoptr(GBytes) records = block_records(block, junction->decompressor, error);
    return records != NULL && router_route(junction->router, &block->head, cursor_over_bytes(records), error);
}

static bool route_block(Junction *junction, const Block *block, GError **error)
{
    const BlockHead *head = &block->head;
    const Position before = {.epoch = head->through.epoch, .sequence = head->after, .time_us = head->after_time_us};

    if (head->part == 0 && head->after > junction->routed.sequence) {
        if (junction->router != NULL) {
            keeper_lose_all(router_keeper(junction->router));
        }
        if (!outbound_gap(junction->outbound, &before, error)) {
            return false;
        }
    }
    if (!(head->describes ? take_cut(junction, block, error) : take_changes(junction, block, error))) {
        return false;
    }
    tell_unseeded(junction);
    if (!head->open && head->through.sequence > junction->routed.sequence) {
        junction->routed = head->through;
    }
    return true;
}

bool junction_route(Junction *junction, Latch *latch, GError **error)
{
    const Block *block = NULL;

    junction->latch = latch;
    while (latch_check(latch, error) && block_stream_next(&junction->blocks, &block, error)) {
        if (block != NULL) {
            /* A large transaction needs as much room again as it took when it came. */
            if ((block->head.part > 0 && !await_room(junction, error)) || !route_block(junction, block, error)) {
                return false;
            }
            continue;
        }
        GString *input = block_stream_input(&junction->blocks);
        const size_t before = input->len;
        if (!trail_reader_read(junction->reader, READ_BYTES, input, error)) {
            return false;
        }
        if (input->len == before) {
            return before == 0 || error_set(error, ERROR_CORRUPT, "the inbound trail ends in the middle of a block");
        }
    }
    return false;
}

bool junction_flush(Junction *junction, GError **error)
{
    return outbound_flush(junction->outbound, error);
}

size_t junction_unflushed(const Junction *junction)
{
    return outbound_unflushed(junction->outbound);
}

Position junction_position(const Junction *junction)
{
    return junction->routed;
}

uint64_t junction_inbound_bytes(const Junction *junction)
{
    return trail_usage(trail_writer_trail(junction->inbound)).bytes;
}

uint64_t junction_row_store_bytes(const Junction *junction)
{
    return row_store_bytes(junction->rows);
}

bool junction_needs_checkpoint(const Junction *junction)
{
    return (junction->received_bytes >= room_stride_bytes(junction->options.trail) || junction->has_seeded ||
            row_store_is_due(junction->rows)) &&
           !trail_writer_is_mid_transaction(junction->inbound);
}

bool junction_checkpoint(Junction *junction, GError **error)
{
    g_autoptr(Pb__Checkpoint) checkpoint = checkpoint_new(&junction->routed);

    if (!trail_writer_sync(junction->inbound, error) || !outbound_sync(junction->outbound, checkpoint, error)) {
        return false;
    }
    checkpoint->format = junction->checkpoint->format;
    if ((!message_equal(checkpoint, junction->checkpoint) || row_store_is_due(junction->rows)) &&
        !(commit_rows(junction, checkpoint, error) &&
          store_write(junction->options.store, junction->options.source, checkpoint, error))) {
        return false;
    }
    message_free(junction->checkpoint);
    junction->checkpoint = g_steal_pointer(&checkpoint);
    trail_acknowledge(trail_writer_trail(junction->inbound), &junction->routed);
    junction->received_bytes = trail_writer_is_mid_transaction(junction->inbound) ? junction->received_bytes : 0;
    return outbound_drop_unserved(junction->outbound, error) && purge(junction, error);
}
