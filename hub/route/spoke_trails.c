#include "hub/route/spoke_trails.h"

#include "base/clock.h"
#include "base/files.h"
#include "proto/message.h"

enum {
    ALL_BLOCKS_BYTES = 32 << 20,
    SMALLEST_BLOCK_BYTES = 32 << 10,
    LARGEST_BLOCK_BYTES = 256 << 10,
    /* The hub reads each trail's last segment when it starts, and again when the spoke subscribes. So keep their sum
     * small. */
    ALL_LAST_SEGMENTS_BYTES = 1 << 30,
    SMALLEST_SEGMENT_BYTES = 1 << 20,
    /* Routing stops during a checkpoint, and several syncs at once take little longer than one. */
    TRAILS_PER_THREAD = 32,
    MOST_THREADS = 8
};

/* The trails that one thread syncs. */
typedef struct {
    const GPtrArray *trails;
    guint first;
    guint stride;
    GThread *thread;
} SyncShare;

size_t spoke_trails_block_bytes(size_t spoke_count)
{
    return CLAMP(ALL_BLOCKS_BYTES / (spoke_count + 1), SMALLEST_BLOCK_BYTES, LARGEST_BLOCK_BYTES);
}

static void spoke_trail_free(void *data)
{
    SpokeTrail *trail = data;

    block_builder_clear(&trail->builder);
    trail_writer_close(trail->writer);
    g_free(trail->spoke);
    g_free(trail);
}

static SpokeTrail *open_trail(SpokeTrails *outbound, const char *spoke, uint64_t sequence, size_t spoke_count,
                              GError **error)
{
    g_autofree char *directory = g_build_filename(outbound->directory, spoke, NULL);

    if (spoke[0] == '\0' || spoke[0] == '.' || strchr(spoke, '/') != NULL) {
        error_set(error, ERROR_PROBLEM, "a cut names the spoke \"%s\", which is not a valid name", spoke);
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
    SpokeTrail *trail = g_new(SpokeTrail, 1);
    *trail =
        (SpokeTrail){g_strdup(spoke), writer, block_builder_new(&outbound->encoder, &end, trail_writer_sink, writer),
                     .may_exceed_cap = true, .active_ms = clock_ms()};
    g_ptr_array_add(outbound->trails, trail);
    g_hash_table_insert(outbound->by_spoke, trail->spoke, trail);
    return trail;
}

static bool remove_unknown(const SpokeTrails *outbound, GError **error)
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

static bool open_checkpointed(SpokeTrails *outbound, const Pb__Checkpoint *checkpoint, GError **error)
{
    for (size_t i = 0; i < checkpoint->n_ends; i++) {
        const Pb__SpokeTrailEnd *end = checkpoint->ends[i];
        SpokeTrail *trail = open_trail(outbound, end->spoke, end->sequence, checkpoint->n_ends, error);
        if (trail == NULL || !block_builder_gap(&trail->builder, end->follows, error)) {
            return false;
        }
        trail->is_served = true;
        trail_restore_progress(trail_writer_trail(trail->writer), position_from_message(end->acknowledged),
                               end->pending_us);
    }
    return true;
}

SpokeTrails *spoke_trails_open(const char *directory, const ConfigTrail *config, const Pb__Checkpoint *checkpoint,
                               GError **error)
{
    SpokeTrails *outbound = g_new(SpokeTrails, 1);

    *outbound = (SpokeTrails){g_strdup(directory), config, .encoder = block_encoder_new(COMPRESS_SMALL)};
    outbound->trails = g_ptr_array_new_with_free_func(spoke_trail_free);
    outbound->by_spoke = g_hash_table_new(g_str_hash, g_str_equal);
    outbound->builders = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    if (directory_make(directory, error) && open_checkpointed(outbound, checkpoint, error) &&
        remove_unknown(outbound, error)) {
        return outbound;
    }
    spoke_trails_close(outbound);
    return NULL;
}

void spoke_trails_close(SpokeTrails *outbound)
{
    g_ptr_array_unref(outbound->builders);
    g_hash_table_unref(outbound->by_spoke);
    g_ptr_array_unref(outbound->trails);
    block_encoder_clear(&outbound->encoder);
    g_free(outbound->directory);
    g_free(outbound);
}

BlockBuilder *const *spoke_trails_serve(SpokeTrails *outbound, const Pb__Plan *plan, uint64_t sequence, GError **error)
{
    g_autoptr(GHashTable) served = g_hash_table_new(NULL, NULL);

    g_ptr_array_set_size(outbound->builders, 0);
    for (size_t i = 0; i < plan->n_spokes; i++) {
        SpokeTrail *trail = g_hash_table_lookup(outbound->by_spoke, plan->spokes[i]->name);
        trail = trail != NULL ? trail : open_trail(outbound, plan->spokes[i]->name, 0, plan->n_spokes, error);
        if (trail == NULL || (!trail->is_served && !block_builder_gap(&trail->builder, sequence, error))) {
            return NULL;
        }
        g_hash_table_add(served, trail);
        g_ptr_array_add(outbound->builders, &trail->builder);
    }
    for (guint i = 0; i < outbound->trails->len; i++) {
        SpokeTrail *trail = outbound->trails->pdata[i];
        trail->is_served = g_hash_table_contains(served, trail);
    }
    outbound->encoder.full_bytes = spoke_trails_block_bytes(plan->n_spokes);
    return (BlockBuilder *const *)outbound->builders->pdata;
}

GHashTable *spoke_trails_by_name(const SpokeTrails *outbound)
{
    GHashTable *trails = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)trail_unref);

    for (guint i = 0; i < outbound->trails->len; i++) {
        const SpokeTrail *trail = outbound->trails->pdata[i];
        if (trail->is_served) {
            g_hash_table_insert(trails, g_strdup(trail->spoke), trail_ref(trail_writer_trail(trail->writer)));
        }
    }
    return trails;
}

static BlockBuilder *builder_at(const SpokeTrails *outbound, guint index)
{
    return &((SpokeTrail *)outbound->trails->pdata[index])->builder;
}

size_t spoke_trails_unflushed(const SpokeTrails *outbound)
{
    size_t count = 0;

    for (guint i = 0; i < outbound->trails->len; i++) {
        count += block_builder_has_commits(builder_at(outbound, i));
    }
    return count;
}

bool spoke_trails_flush(SpokeTrails *outbound, size_t most, GError **error)
{
    for (guint i = 0; most > 0 && i < outbound->trails->len; i++) {
        most -= block_builder_has_commits(builder_at(outbound, i));
        if (!block_builder_flush(builder_at(outbound, i), error)) {
            return false;
        }
    }
    return true;
}

bool spoke_trails_gap(SpokeTrails *outbound, const Position *position, GError **error)
{
    for (guint i = 0; i < outbound->trails->len; i++) {
        if (!block_builder_show_gap(builder_at(outbound, i), position, error)) {
            return false;
        }
    }
    return true;
}

/* Returns a GError, or NULL. */
static void *sync_share(void *context)
{
    const SyncShare *share = context;
    GError *failure = NULL;
    bool ok = true;

    for (guint i = share->first; ok && i < share->trails->len; i += share->stride) {
        ok = trail_writer_sync(((SpokeTrail *)share->trails->pdata[i])->writer, &failure);
    }
    return failure;
}

static bool sync_trails(const GPtrArray *trails, GError **error)
{
    const guint count = CLAMP(trails->len / TRAILS_PER_THREAD, 1, MOST_THREADS);
    SyncShare shares[MOST_THREADS] = {{trails, 0, count, NULL}};

    for (guint i = 1; i < count; i++) {
        shares[i] = (SyncShare){trails, i, count, NULL};
        shares[i].thread = g_thread_new("sync", sync_share, &shares[i]);
    }
    g_autoptr(GError) failure = sync_share(&shares[0]);
    for (guint i = 1; i < count; i++) {
        g_autoptr(GError) other = g_thread_join(shares[i].thread);
        failure = failure != NULL ? failure : g_steal_pointer(&other);
    }
    return failure == NULL || error_pass(error, &failure);
}

static Pb__SpokeTrailEnd *describe_end(const SpokeTrail *trail)
{
    const TrailProgress progress = trail_progress(trail_writer_trail(trail->writer));
    Pb__SpokeTrailEnd *end = MESSAGE_NEW(spoke_trail_end);

    end->spoke = g_strdup(trail->spoke);
    end->sequence = trail_writer_position(trail->writer).sequence;
    end->follows = trail->builder.after;
    end->pending_us = progress.pending_us;
    end->acknowledged = message_from_position(&progress.acknowledged);
    return end;
}

bool spoke_trails_sync(SpokeTrails *outbound, Pb__Checkpoint *checkpoint, GError **error)
{
    if (!spoke_trails_flush(outbound, SIZE_MAX, error) || !sync_trails(outbound->trails, error)) {
        return false;
    }
    for (guint i = 0; i < outbound->trails->len; i++) {
        const SpokeTrail *trail = outbound->trails->pdata[i];
        if (trail->is_served) {
            MESSAGE_APPEND(checkpoint, ends, describe_end(trail));
        }
    }
    return true;
}

bool spoke_trails_drop_unserved(SpokeTrails *outbound, GError **error)
{
    const guint before = outbound->trails->len;

    for (guint i = before; i-- > 0;) {
        const SpokeTrail *trail = outbound->trails->pdata[i];
        if (!trail->is_served) {
            g_hash_table_remove(outbound->by_spoke, trail->spoke);
            g_ptr_array_remove_index(outbound->trails, i);
        }
    }
    return outbound->trails->len == before || remove_unknown(outbound, error);
}
