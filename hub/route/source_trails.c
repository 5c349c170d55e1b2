#include "hub/route/source_trails.h"

#include "base/files.h"
#include "base/log.h"
#include "hub/route/spoke_retention.h"
#include "proto/message.h"
#include "routing/follow/stored_tables.h"
#include "trail/disk_space.h"

#include <inttypes.h>

#define CHECKPOINT_KEY "checkpoint"

enum {
    PAUSE_MS = 100
};

static char *directory_of(const SourceTrails *trails, const char *part)
{
    return g_strdup_printf("%s/%016" PRIx64 "/%s", trails->options.directory, trails->options.epoch, part);
}

static void close_trails(SourceTrails *trails)
{
    g_clear_pointer(&trails->rows, row_store_close);
    g_clear_pointer(&trails->outbound, spoke_trails_close);
    g_clear_pointer(&trails->inbound, trail_writer_close);
}

/* Each source has its own row store file, so that one source does not delay another's checkpoints. The row store
 * commits before the checkpoint, and holds a copy of it. If that copy is later than the checkpoint, it is used. If it
 * is earlier, the row store is out of date and is emptied. */
static bool open_row_store(SourceTrails *trails, GError **error)
{
    g_autofree char *directory = directory_of(trails, "rows");
    g_autoptr(GHashTable) nothing = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(Pb__Checkpoint) copy = NULL;
    Cursor value;

    if ((trails->rows = row_store_open(directory, error)) == NULL) {
        return false;
    }
    if (row_store_bytes(trails->rows) > 0 &&
        store_map_get(row_store_map(trails->rows, INVENTORY_MAP), cursor_over(CHECKPOINT_KEY, strlen(CHECKPOINT_KEY)),
                      &value)) {
        copy = message_unpack(&pb__checkpoint__descriptor, value.at, cursor_left(&value), NULL);
    }
    const uint64_t sequence = trails->checkpoint->position->sequence;
    if (copy == NULL || copy->position == NULL || copy->position->sequence < sequence) {
        row_store_keep_only(trails->rows, nothing);
    } else if (copy->position->sequence > sequence) {
        message_free(trails->checkpoint);
        trails->checkpoint = g_steal_pointer(&copy);
    }
    return row_store_check(trails->rows, error);
}

static bool open_trails(SourceTrails *trails, GError **error)
{
    const SourceTrailsOptions *options = &trails->options;
    g_autofree char *inbound = directory_of(trails, "inbound");
    g_autofree char *spokes = directory_of(trails, "spokes");

    if (!open_row_store(trails, error)) {
        return false;
    }
    trails->inbound = trail_writer_open_at(inbound, options->trail, trails->checkpoint->position->sequence, error);
    if (trails->inbound != NULL) {
        trails->outbound = spoke_trails_open(spokes, options->trail, trails->checkpoint, error);
    }
    return trails->outbound != NULL;
}

/* Nothing is lost for good. Capture sends what it still has, and a spoke that sees a gap has its tables copied
 * again. */
static bool start_empty(SourceTrails *trails, GError **error)
{
    const SourceTrailsOptions *options = &trails->options;

    close_trails(trails);
    message_free(trails->checkpoint);
    trails->checkpoint = MESSAGE_NEW(checkpoint);
    trails->checkpoint->position = message_from_position(&(Position){.epoch = options->epoch});
    return directory_remove(options->directory, error) &&
           checkpoint_store_write(options->store, options->source, trails->checkpoint, error) &&
           open_trails(trails, error);
}

static bool recover(SourceTrails *trails, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (trails->checkpoint->position->epoch != trails->options.epoch) {
        return start_empty(trails, error);
    }
    if (open_trails(trails, &failure)) {
        /* The last hub may have been killed after a failed write. The checkpoint is then only in the page cache. */
        return checkpoint_store_write(trails->options.store, trails->options.source, trails->checkpoint, error);
    }
    if (!error_is(failure, ERROR_CORRUPT)) {
        return error_pass(error, &failure);
    }
    log_error("hub", "discards a source's damaged trails, and gets its changes from capture again", failure);
    return start_empty(trails, error);
}

static bool await_room(void *trails, Latch *latch, GError **error)
{
    return source_trails_has_room(trails) || source_trails_await_room(trails, latch, error);
}

SourceTrails *source_trails_open(const SourceTrailsOptions *options, GError **error)
{
    g_autoptr(SourceTrails) trails = g_new0(SourceTrails, 1);

    trails->options = *options;
    trails->checkpoint = checkpoint_store_read(options->store, options->source, error);
    if (trails->checkpoint == NULL || !recover(trails, error)) {
        return NULL;
    }
    trails->blocks =
        block_router_new(&(BlockRouterOptions){trail_writer_trail(trails->inbound), trails->outbound, trails->rows,
                                               options->counts, options->observer, await_room, trails},
                         trails->checkpoint);
    return g_steal_pointer(&trails);
}

void source_trails_close(SourceTrails *trails)
{
    g_clear_pointer(&trails->blocks, block_router_free);
    close_trails(trails);
    message_free(trails->checkpoint);
    g_free(trails);
}

bool source_trails_resume(SourceTrails *trails, Position *position, GError **error)
{
    /* Capture treats this position as acknowledged, so it must be durable. */
    *position = trail_writer_position(trails->inbound);
    return source_trails_checkpoint(trails, error) && trail_writer_revert(trails->inbound, error);
}

bool source_trails_receive(SourceTrails *trails, const Block *block, GError **error)
{
    const BlockHead *head = &block->head;
    const Position end = trail_writer_position(trails->inbound);

    if (head->through.epoch != trails->options.epoch) {
        return error_set(error, ERROR_RETRY, "capture has begun another epoch");
    }
    if (head->through.sequence <= end.sequence) {
        return true;
    }
    if (head->after < end.sequence || position_is_contradicted(&end, head->after, head->after_time_us)) {
        error_set(error, ERROR_PROBLEM,
                  "capture's trail does not match what the hub has already received: it was restored from a backup");
        return error_hint(error, RESET_HINT, trails->options.source);
    }
    trails->received_bytes += cursor_left(&block->whole);
    return trail_writer_sink(trails->inbound, block, error);
}

static bool purge(SourceTrails *trails, GError **error)
{
    return trail_writer_purge(trails->inbound, error) && spoke_retention_purge(trails->outbound, error);
}

bool source_trails_has_room(const SourceTrails *trails)
{
    return disk_space_available(trails->options.directory, trails->options.trail, DISK_FOR_HUB) > 0;
}

bool source_trails_await_room(SourceTrails *trails, Latch *latch, GError **error)
{
    const SourceTrailsOptions *options = &trails->options;

    for (bool is_paused = false; purge(trails, error); is_paused = true) {
        g_autoptr(GError) cause = NULL;
        const bool has_room = disk_space_check(options->directory, options->trail, DISK_FOR_HUB, &cause);
        if (has_room == is_paused) {
            options->observer.notify(options->observer.context,
                                     (RouteEvent){has_room ? ROUTE_EVENT_RECOVERED : ROUTE_EVENT_PAUSED,
                                                  .failure = g_steal_pointer(&cause)});
        }
        if (has_room || !latch_sleep(latch, PAUSE_MS, error)) {
            return has_room;
        }
    }
    return false;
}

bool source_trails_needs_checkpoint(const SourceTrails *trails)
{
    const bool has_filled = block_router_last_fill(trails->blocks) > trails->checkpoint->position->sequence;

    return (trails->received_bytes >= trail_purge_interval_bytes(trails->options.trail) || has_filled ||
            row_store_is_due(trails->rows)) &&
           !trail_writer_is_mid_transaction(trails->inbound);
}

static bool commit(SourceTrails *trails, Pb__Checkpoint *checkpoint, GError **error)
{
    g_autoptr(GBytes) packed = message_pack(checkpoint);

    if (row_store_bytes(trails->rows) > 0) {
        store_map_put(row_store_map(trails->rows, INVENTORY_MAP), cursor_over(CHECKPOINT_KEY, strlen(CHECKPOINT_KEY)),
                      cursor_over_bytes(packed));
    }
    return row_store_commit(trails->rows, error) &&
           checkpoint_store_write(trails->options.store, trails->options.source, checkpoint, error);
}

bool source_trails_checkpoint(SourceTrails *trails, GError **error)
{
    const Position routed = block_router_position(trails->blocks);
    g_autoptr(Pb__Checkpoint) checkpoint = MESSAGE_NEW(checkpoint);

    checkpoint->position = message_from_position(&routed);
    checkpoint->complete_after = block_router_complete_after(trails->blocks);
    if (!trail_writer_sync(trails->inbound, error) || !spoke_trails_sync(trails->outbound, checkpoint, error)) {
        return false;
    }
    checkpoint->format = trails->checkpoint->format;
    if ((!message_equal(checkpoint, trails->checkpoint) || row_store_is_due(trails->rows)) &&
        !commit(trails, checkpoint, error)) {
        return false;
    }
    message_free(trails->checkpoint);
    trails->checkpoint = g_steal_pointer(&checkpoint);
    trail_acknowledge(trail_writer_trail(trails->inbound), &routed);
    trails->received_bytes = trail_writer_is_mid_transaction(trails->inbound) ? trails->received_bytes : 0;
    return spoke_trails_drop_unserved(trails->outbound, error) && purge(trails, error);
}
