#include "hub/outbound.h"

#include "base/clock.h"
#include "base/files.h"
#include "hub/lane.h"
#include "proto/message.h"

enum {
    ALL_BLOCKS_BYTES = 32 << 20,
    SMALLEST_BLOCK_BYTES = 32 << 10,
    LARGEST_BLOCK_BYTES = 256 << 10
};

/* A start reads each trail's last segment, and so does each spoke's subscription. */
enum {
    ALL_LAST_SEGMENTS_BYTES = 1 << 30,
    SMALLEST_SEGMENT_BYTES = 1 << 20
};

struct Outbound {
    char *directory;
    const ConfigTrail *config;
    Press *press;
    GPtrArray *lanes;
    GHashTable *by_spoke;
    GPtrArray *packers;
};

size_t outbound_block_bytes(size_t spoke_count)
{
    return CLAMP(ALL_BLOCKS_BYTES / (spoke_count + 1), SMALLEST_BLOCK_BYTES, LARGEST_BLOCK_BYTES);
}

static void lane_free(void *data)
{
    Lane *lane = data;

    packer_clear(&lane->packer);
    trail_writer_close(lane->writer);
    g_free(lane->spoke);
    g_free(lane);
}

static Lane *open_lane(Outbound *outbound, const char *spoke, uint64_t sequence, size_t spoke_count, GError **error)
{
    g_autofree char *directory = g_build_filename(outbound->directory, spoke, NULL);

    if (spoke[0] == '\0' || spoke[0] == '.' || strchr(spoke, '/') != NULL) {
        error_set(error, ERROR_PROBLEM, "a cut names the spoke \"%s\", which no file can", spoke);
        return NULL;
    }
    ConfigTrail config = *outbound->config;
    config.segment_bytes =
        MIN(config.segment_bytes, MAX(ALL_LAST_SEGMENTS_BYTES / spoke_count, SMALLEST_SEGMENT_BYTES));
    TrailWriter *writer = trail_writer_open_at(directory, &config, sequence, error);
    if (writer == NULL) {
        return NULL;
    }
    const Position end = trail_writer_position(writer);
    Lane *lane = g_new(Lane, 1);
    *lane = (Lane){g_strdup(spoke), writer, packer_new(outbound->press, &end, trail_writer_sink, writer),
                   .is_excused = true, .working_ms = clock_ms()};
    g_ptr_array_add(outbound->lanes, lane);
    g_hash_table_insert(outbound->by_spoke, lane->spoke, lane);
    return lane;
}

static bool remove_strays(const Outbound *outbound, GError **error)
{
    g_autoptr(GPtrArray) names = directory_list(outbound->directory, error);

    for (guint i = 0; names != NULL && i < names->len; i++) {
        g_autofree char *path = g_build_filename(outbound->directory, names->pdata[i], NULL);
        if (!g_hash_table_contains(outbound->by_spoke, names->pdata[i]) && !directory_remove(path, error)) {
            return false;
        }
    }
    return names != NULL;
}

static bool restore_lanes(Outbound *outbound, const Pb__Checkpoint *checkpoint, GError **error)
{
    for (size_t i = 0; i < checkpoint->n_ends; i++) {
        const Pb__OutboundEnd *end = checkpoint->ends[i];
        Lane *lane = open_lane(outbound, end->spoke, end->sequence, checkpoint->n_ends, error);
        if (lane == NULL || !packer_gap(&lane->packer, end->follows, error)) {
            return false;
        }
        lane->is_served = true;
        trail_restore_progress(trail_writer_trail(lane->writer),
                               &(TrailProgress){position_from_message(end->acknowledged), end->pending_us});
    }
    return true;
}

Outbound *outbound_open(const char *directory, const ConfigTrail *config, Press *press,
                        const Pb__Checkpoint *checkpoint, GError **error)
{
    Outbound *outbound = g_new(Outbound, 1);

    *outbound = (Outbound){g_strdup(directory),
                           config,
                           press,
                           g_ptr_array_new_with_free_func(lane_free),
                           g_hash_table_new(g_str_hash, g_str_equal),
                           g_ptr_array_new_null_terminated(1, NULL, TRUE)};
    if (directory_make(directory, error) && restore_lanes(outbound, checkpoint, error) &&
        remove_strays(outbound, error)) {
        return outbound;
    }
    outbound_close(outbound);
    return NULL;
}

void outbound_close(Outbound *outbound)
{
    g_ptr_array_unref(outbound->packers);
    g_hash_table_unref(outbound->by_spoke);
    g_ptr_array_unref(outbound->lanes);
    g_free(outbound->directory);
    g_free(outbound);
}

Packer *const *outbound_serve(Outbound *outbound, const Pb__Plan *plan, uint64_t sequence, GError **error)
{
    g_autoptr(GHashTable) served = g_hash_table_new(NULL, NULL);

    g_ptr_array_set_size(outbound->packers, 0);
    for (size_t i = 0; i < plan->n_spokes; i++) {
        Lane *lane = g_hash_table_lookup(outbound->by_spoke, plan->spokes[i]->name);
        lane = lane != NULL ? lane : open_lane(outbound, plan->spokes[i]->name, 0, plan->n_spokes, error);
        if (lane == NULL || (!lane->is_served && !packer_gap(&lane->packer, sequence, error))) {
            return NULL;
        }
        g_hash_table_add(served, lane);
        g_ptr_array_add(outbound->packers, &lane->packer);
    }
    for (guint i = 0; i < outbound->lanes->len; i++) {
        Lane *lane = outbound->lanes->pdata[i];
        lane->is_served = g_hash_table_contains(served, lane);
    }
    outbound->press->full_bytes = outbound_block_bytes(plan->n_spokes);
    return (Packer *const *)outbound->packers->pdata;
}

GHashTable *outbound_trails(const Outbound *outbound)
{
    GHashTable *trails = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)trail_unref);

    for (guint i = 0; i < outbound->lanes->len; i++) {
        const Lane *lane = outbound->lanes->pdata[i];
        if (lane->is_served) {
            g_hash_table_insert(trails, g_strdup(lane->spoke), trail_ref(trail_writer_trail(lane->writer)));
        }
    }
    return trails;
}

size_t outbound_unflushed(const Outbound *outbound)
{
    size_t count = 0;

    for (guint i = 0; i < outbound->lanes->len; i++) {
        count += packer_has_commits(&((Lane *)outbound->lanes->pdata[i])->packer);
    }
    return count;
}

bool outbound_flush(Outbound *outbound, size_t most, GError **error)
{
    for (guint i = 0; most > 0 && i < outbound->lanes->len; i++) {
        Packer *packer = &((Lane *)outbound->lanes->pdata[i])->packer;

        most -= packer_has_commits(packer);
        if (!packer_flush(packer, error)) {
            return false;
        }
    }
    return true;
}

bool outbound_gap(Outbound *outbound, const Position *position, GError **error)
{
    for (guint i = 0; i < outbound->lanes->len; i++) {
        if (!packer_show_gap(&((Lane *)outbound->lanes->pdata[i])->packer, position, error)) {
            return false;
        }
    }
    return true;
}

static Pb__OutboundEnd *describe_end(const Lane *lane)
{
    const TrailProgress progress = trail_progress(trail_writer_trail(lane->writer));
    Pb__OutboundEnd *end = MESSAGE_NEW(outbound_end);

    end->spoke = g_strdup(lane->spoke);
    end->sequence = trail_writer_position(lane->writer).sequence;
    end->follows = lane->packer.after;
    end->pending_us = progress.pending_us;
    end->acknowledged = message_from_position(&progress.acknowledged);
    return end;
}

bool outbound_sync(Outbound *outbound, Pb__Checkpoint *checkpoint, GError **error)
{
    if (!outbound_flush(outbound, SIZE_MAX, error) || !lanes_sync(outbound->lanes, error)) {
        return false;
    }
    for (guint i = 0; i < outbound->lanes->len; i++) {
        const Lane *lane = outbound->lanes->pdata[i];
        if (lane->is_served) {
            MESSAGE_APPEND(checkpoint, ends, describe_end(lane));
        }
    }
    return true;
}

bool outbound_drop_unserved(Outbound *outbound, GError **error)
{
    const guint before = outbound->lanes->len;

    for (guint i = before; i-- > 0;) {
        const Lane *lane = outbound->lanes->pdata[i];
        if (!lane->is_served) {
            g_hash_table_remove(outbound->by_spoke, lane->spoke);
            g_ptr_array_remove_index(outbound->lanes, i);
        }
    }
    return outbound->lanes->len == before || remove_strays(outbound, error);
}

bool outbound_purge(Outbound *outbound, GError **error)
{
    return lanes_purge(outbound->lanes, outbound->directory, outbound->config, error);
}
