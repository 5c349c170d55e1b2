#include "hub/junction.h"

#include "base/files.h"
#include "base/log.h"
#include "hub/dispatcher.h"
#include "proto/message.h"
#include "routing/keeper.h"
#include "trail/room.h"
#include "trail/writer.h"

#include <inttypes.h>

#define CHECKPOINT_KEY "checkpoint"

enum {
    PAUSE_MS = 100
};

struct Junction {
    JunctionOptions options;
    Pb__Checkpoint *checkpoint;
    TrailWriter *inbound;
    Press press;
    Outbound *outbound;
    RowStore *rows;
    Dispatcher *dispatcher;
    uint64_t received_bytes; /* since the checkpoint */
};

/* Of one of the epoch's parts. */
static char *directory_of(const Junction *junction, const char *part)
{
    return g_strdup_printf("%s/%016" PRIx64 "/%s", junction->options.directory, junction->options.epoch, part);
}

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
    g_autofree char *directory = directory_of(junction, "rows");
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
    return row_store_commit(junction->rows, error);
}

static bool open_trails(Junction *junction, GError **error)
{
    const JunctionOptions *options = &junction->options;
    g_autofree char *inbound = directory_of(junction, "inbound");
    g_autofree char *spokes = directory_of(junction, "spokes");

    if (!open_rows(junction, error)) {
        return false;
    }
    junction->inbound = trail_writer_open_at(inbound, options->trail, junction->checkpoint->position->sequence, error);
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

static bool await_room(void *junction, Latch *latch, GError **error)
{
    return junction_has_room(junction) || junction_await_room(junction, latch, error);
}

Junction *junction_open(const JunctionOptions *options, GError **error)
{
    g_autoptr(Junction) junction = g_new0(Junction, 1);

    junction->options = *options;
    junction->press = press_new(PRESS_SMALL);
    junction->checkpoint = store_read(options->store, options->source, error);
    if (junction->checkpoint == NULL || !recover(junction, error)) {
        return NULL;
    }
    const Position routed = position_from_message(junction->checkpoint->position);
    junction->dispatcher =
        dispatcher_new(&(DispatcherOptions){trail_writer_trail(junction->inbound), junction->outbound, junction->rows,
                                            options->tally, options->observer, await_room, junction},
                       &routed);
    return g_steal_pointer(&junction);
}

void junction_close(Junction *junction)
{
    g_clear_pointer(&junction->dispatcher, dispatcher_free);
    close_trails(junction);
    message_free(junction->checkpoint);
    press_clear(&junction->press);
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

bool junction_route(Junction *junction, Latch *latch, GError **error)
{
    return dispatcher_run(junction->dispatcher, latch, error);
}

bool junction_flush(Junction *junction, size_t most_spokes, GError **error)
{
    return outbound_flush(junction->outbound, most_spokes, error);
}

size_t junction_unflushed(const Junction *junction)
{
    return outbound_unflushed(junction->outbound);
}

Position junction_position(const Junction *junction)
{
    return dispatcher_position(junction->dispatcher);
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
    const bool has_seeded = dispatcher_last_seed(junction->dispatcher) > junction->checkpoint->position->sequence;

    return (junction->received_bytes >= room_stride_bytes(junction->options.trail) || has_seeded ||
            row_store_is_due(junction->rows)) &&
           !trail_writer_is_mid_transaction(junction->inbound);
}

bool junction_checkpoint(Junction *junction, GError **error)
{
    const Position routed = junction_position(junction);
    g_autoptr(Pb__Checkpoint) checkpoint = checkpoint_new(&routed);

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
    trail_acknowledge(trail_writer_trail(junction->inbound), &routed);
    junction->received_bytes = trail_writer_is_mid_transaction(junction->inbound) ? junction->received_bytes : 0;
    return outbound_drop_unserved(junction->outbound, error) && purge(junction, error);
}
