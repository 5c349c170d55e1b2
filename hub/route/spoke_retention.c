#include "hub/route/spoke_retention.h"

#include "base/clock.h"
#include "base/log.h"
#include "trail/disk_space.h"

/* Longer than a spoke takes to reconnect, also after the hub's start. */
enum {
    STUCK_MS = 10000
};

static Trail *trail_of(const SpokeTrail *trail)
{
    return trail_writer_trail(trail->writer);
}

static bool is_stuck(const SpokeTrail *trail)
{
    return clock_ms() - trail->active_ms >= STUCK_MS;
}

static bool drop(SpokeTrail *trail, const char *reason, GError **error)
{
    if (!trail_progress(trail_of(trail)).is_dropped) {
        log_info("hub", "drops spoke %s from its trail, because %s; its tables will be copied again", trail->spoke,
                 reason);
    }
    return trail_writer_drop_consumer(trail->writer, error);
}

static bool purge_trail(SpokeTrail *trail, const ConfigTrail *config, GError **error)
{
    const Consumer consumer = trail_consumer(trail_of(trail));
    const TrailProgress progress = trail_progress(trail_of(trail));
    const TrailUsage usage = trail_usage(trail_of(trail));
    /* The last transaction does not count: no spoke could keep up with one that is larger than trail.max_size. */
    const uint64_t behind_bytes = usage.backlog_bytes - usage.transaction_bytes;
    const bool is_healthy = consumer == CONSUMER_LOADING || (consumer == CONSUMER_PRESENT && progress.pending_us == 0);

    trail->active_ms = MAX(trail->active_ms, is_healthy                     ? clock_ms()
                                             : consumer == CONSUMER_PRESENT ? progress.heard_ms
                                                                            : 0);
    /* A long load can leave the spoke too far behind. Dropping it then would start another load, and so on for ever. */
    trail->may_exceed_cap =
        consumer == CONSUMER_LOADING || (trail->may_exceed_cap && behind_bytes > config->max_bytes / 2 &&
                                         (consumer == CONSUMER_PRESENT || !is_stuck(trail)));
    return trail->may_exceed_cap || behind_bytes <= trail_purge_target_bytes(config)
               ? trail_writer_purge(trail->writer, error)
               : drop(trail, "it is further behind than trail.max_size", error);
}

/* The largest trail of a stuck spoke. NULL if dropping all stuck spokes would not free enough space. */
static SpokeTrail *choose_trail_to_drop(const GPtrArray *trails, uint64_t wanted_bytes)
{
    SpokeTrail *chosen = NULL;
    uint64_t largest_bytes = 0;
    uint64_t all_bytes = 0;

    for (guint i = 0; i < trails->len; i++) {
        SpokeTrail *trail = trails->pdata[i];
        const TrailUsage usage = trail_usage(trail_of(trail));
        if (is_stuck(trail) && usage.segments > 1 && !trail_progress(trail_of(trail)).is_dropped) {
            all_bytes += usage.bytes;
            chosen = usage.bytes > largest_bytes ? trail : chosen;
            largest_bytes = MAX(largest_bytes, usage.bytes);
        }
    }
    return all_bytes > wanted_bytes ? chosen : NULL;
}

bool spoke_retention_purge(SpokeTrails *outbound, GError **error)
{
    const GPtrArray *trails = outbound->trails;

    for (guint i = 0; i < trails->len; i++) {
        if (!purge_trail(trails->pdata[i], outbound->config, error)) {
            return false;
        }
    }
    for (guint turn = 0; turn < trails->len; turn++) {
        const int64_t room_bytes = disk_space_available(outbound->directory, outbound->config, DISK_FOR_CAPTURE);
        SpokeTrail *chosen = room_bytes <= 0 ? choose_trail_to_drop(trails, (uint64_t)-room_bytes) : NULL;
        if (chosen == NULL || !drop(chosen, "it reads nothing and the disk is full", error)) {
            return chosen == NULL;
        }
    }
    return true;
}
