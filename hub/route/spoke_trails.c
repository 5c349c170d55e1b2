#include "hub/route/spoke_trails.h"

#include "base/clock.h"
#include "base/files.h"
#include "hub/route/spoke_retention.h"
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

struct SpokeTrails {
    char *directory;
    const ConfigTrail *config;
    BlockEncoder *encoder;
    GPtrArray *lanes;
    GHashTable *by_spoke;
    GPtrArray *builders;
};

size_t spoke_trails_block_bytes(size_t spoke_count)
{
    return CLAMP(ALL_BLOCKS_BYTES / (spoke_count + 1), SMALLEST_BLOCK_BYTES, LARGEST_BLOCK_BYTES);
}

static void lane_free(void *data)
{
    SpokeTrail *lane = data;

    block_builder_clear(&lane->builder);
    trail_writer_close(lane->writer);
    g_free(lane->spoke);
    g_free(lane);
}

static SpokeTrail *open_lane(SpokeTrails *outbound, const char *spoke, uint64_t sequence, size_t spoke_count,
                             GError **error)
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
    SpokeTrail *lane = g_new(SpokeTrail, 1);
    *lane = (SpokeTrail){g_strdup(spoke), writer, block_builder_new(outbound->encoder, &end, trail_writer_sink, writer),
                         .is_excused = true, .working_ms = clock_ms()};
    g_ptr_array_add(outbound->lanes, lane);
    g_hash_table_insert(outbound->by_spoke, lane->spoke, lane);
    return lane;
}

static bool remove_strays(const SpokeTrails *outbound, GError **error)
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

static bool restore_lanes(SpokeTrails *outbound, const Pb__Checkpoint *checkpoint, GError **error)
{
    for (size_t i = 0; i < checkpoint->n_ends; i++) {
        const Pb__SpokeTrailEnd *end = checkpoint->ends[i];
        SpokeTrail *lane = open_lane(outbound, end->spoke, end->sequence, checkpoint->n_ends, error);
        if (lane == NULL || !block_builder_gap(&lane->builder, end->follows, error)) {
            return false;
        }
        lane->is_served = true;
        trail_restore_progress(trail_writer_trail(lane->writer),
                               &(TrailProgress){position_from_message(end->acknowledged), end->pending_us});
    }
    return true;
}

SpokeTrails *spoke_trails_open(const char *directory, const ConfigTrail *config, BlockEncoder *encoder,
                               const Pb__Checkpoint *checkpoint, GError **error)
{
    SpokeTrails *outbound = g_new(SpokeTrails, 1);

    *outbound = (SpokeTrails){g_strdup(directory),
                              config,
                              encoder,
                              g_ptr_array_new_with_free_func(lane_free),
                              g_hash_table_new(g_str_hash, g_str_equal),
                              g_ptr_array_new_null_terminated(1, NULL, TRUE)};
    if (directory_make(directory, error) && restore_lanes(outbound, checkpoint, error) &&
        remove_strays(outbound, error)) {
        return outbound;
    }
    spoke_trails_close(outbound);
    return NULL;
}

void spoke_trails_close(SpokeTrails *outbound)
{
    g_ptr_array_unref(outbound->builders);
    g_hash_table_unref(outbound->by_spoke);
    g_ptr_array_unref(outbound->lanes);
    g_free(outbound->directory);
    g_free(outbound);
}

BlockBuilder *const *spoke_trails_serve(SpokeTrails *outbound, const Pb__Plan *plan, uint64_t sequence, GError **error)
{
    g_autoptr(GHashTable) served = g_hash_table_new(NULL, NULL);

    g_ptr_array_set_size(outbound->builders, 0);
    for (size_t i = 0; i < plan->n_spokes; i++) {
        SpokeTrail *lane = g_hash_table_lookup(outbound->by_spoke, plan->spokes[i]->name);
        lane = lane != NULL ? lane : open_lane(outbound, plan->spokes[i]->name, 0, plan->n_spokes, error);
        if (lane == NULL || (!lane->is_served && !block_builder_gap(&lane->builder, sequence, error))) {
            return NULL;
        }
        g_hash_table_add(served, lane);
        g_ptr_array_add(outbound->builders, &lane->builder);
    }
    for (guint i = 0; i < outbound->lanes->len; i++) {
        SpokeTrail *lane = outbound->lanes->pdata[i];
        lane->is_served = g_hash_table_contains(served, lane);
    }
    outbound->encoder->full_bytes = spoke_trails_block_bytes(plan->n_spokes);
    return (BlockBuilder *const *)outbound->builders->pdata;
}

GHashTable *spoke_trails_by_name(const SpokeTrails *outbound)
{
    GHashTable *trails = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)trail_unref);

    for (guint i = 0; i < outbound->lanes->len; i++) {
        const SpokeTrail *lane = outbound->lanes->pdata[i];
        if (lane->is_served) {
            g_hash_table_insert(trails, g_strdup(lane->spoke), trail_ref(trail_writer_trail(lane->writer)));
        }
    }
    return trails;
}

size_t spoke_trails_unflushed(const SpokeTrails *outbound)
{
    size_t count = 0;

    for (guint i = 0; i < outbound->lanes->len; i++) {
        count += block_builder_has_commits(&((SpokeTrail *)outbound->lanes->pdata[i])->builder);
    }
    return count;
}

bool spoke_trails_flush(SpokeTrails *outbound, size_t most, GError **error)
{
    for (guint i = 0; most > 0 && i < outbound->lanes->len; i++) {
        BlockBuilder *builder = &((SpokeTrail *)outbound->lanes->pdata[i])->builder;

        most -= block_builder_has_commits(builder);
        if (!block_builder_flush(builder, error)) {
            return false;
        }
    }
    return true;
}

bool spoke_trails_gap(SpokeTrails *outbound, const Position *position, GError **error)
{
    for (guint i = 0; i < outbound->lanes->len; i++) {
        if (!block_builder_show_gap(&((SpokeTrail *)outbound->lanes->pdata[i])->builder, position, error)) {
            return false;
        }
    }
    return true;
}

static Pb__SpokeTrailEnd *describe_end(const SpokeTrail *lane)
{
    const TrailProgress progress = trail_progress(trail_writer_trail(lane->writer));
    Pb__SpokeTrailEnd *end = MESSAGE_NEW(spoke_trail_end);

    end->spoke = g_strdup(lane->spoke);
    end->sequence = trail_writer_position(lane->writer).sequence;
    end->follows = lane->builder.after;
    end->pending_us = progress.pending_us;
    end->acknowledged = message_from_position(&progress.acknowledged);
    return end;
}

bool spoke_trails_sync(SpokeTrails *outbound, Pb__Checkpoint *checkpoint, GError **error)
{
    if (!spoke_trails_flush(outbound, SIZE_MAX, error) || !lanes_sync(outbound->lanes, error)) {
        return false;
    }
    for (guint i = 0; i < outbound->lanes->len; i++) {
        const SpokeTrail *lane = outbound->lanes->pdata[i];
        if (lane->is_served) {
            MESSAGE_APPEND(checkpoint, ends, describe_end(lane));
        }
    }
    return true;
}

bool spoke_trails_drop_unserved(SpokeTrails *outbound, GError **error)
{
    const guint before = outbound->lanes->len;

    for (guint i = before; i-- > 0;) {
        const SpokeTrail *lane = outbound->lanes->pdata[i];
        if (!lane->is_served) {
            g_hash_table_remove(outbound->by_spoke, lane->spoke);
            g_ptr_array_remove_index(outbound->lanes, i);
        }
    }
    return outbound->lanes->len == before || remove_strays(outbound, error);
}

bool spoke_trails_purge(SpokeTrails *outbound, GError **error)
{
    return spoke_retention_purge(outbound->lanes, outbound->directory, outbound->config, error);
}
