#include "hub/route/spoke_retention.h"

#include "base/clock.h"
#include "base/log.h"
#include "trail/disk_space.h"

/* Longer than a spoke takes to come back after a cut link, or after the hub's start. */
enum {
    STUCK_MS = 10000
};

/* Routing stands still during a checkpoint, and a disk takes little longer for several syncs at once than for one. */
enum {
    LANES_PER_THREAD = 32,
    MOST_THREADS = 8
};

/* One thread's part of the lanes. */
typedef struct {
    const GPtrArray *lanes;
    guint first;
    guint stride;
    GThread *thread;
} SyncShare;

static Trail *trail_of(const SpokeTrail *lane)
{
    return trail_writer_trail(lane->writer);
}

static bool is_stuck(const SpokeTrail *lane)
{
    return clock_ms() - lane->working_ms >= STUCK_MS;
}

static bool drop(SpokeTrail *lane, const char *reason, GError **error)
{
    if (!trail_consumer_is_dropped(trail_of(lane))) {
        log_info("hub", "drops spoke %s from its trail, %s; it will be loaded afresh", lane->spoke, reason);
    }
    return trail_writer_drop_consumer(lane->writer, error);
}

static bool purge_lane(SpokeTrail *lane, const ConfigTrail *config, GError **error)
{
    const Consumer consumer = trail_consumer(trail_of(lane));
    const TrailUsage usage = trail_usage(trail_of(lane));
    /* No spoke could keep up with a transaction that is larger than the cap. */
    const uint64_t behind_bytes = usage.backlog_bytes - usage.transaction_bytes;
    const bool is_well = consumer == CONSUMER_LOADING ||
                         (consumer == CONSUMER_PRESENT && trail_progress(trail_of(lane)).pending_us == 0);

    lane->working_ms = MAX(lane->working_ms, is_well                        ? clock_ms()
                                             : consumer == CONSUMER_PRESENT ? trail_heard_ms(trail_of(lane))
                                                                            : 0);
    /* A load may take so long that the spoke is past the cap when it ends, and dropping it then would never end. */
    lane->is_excused = consumer == CONSUMER_LOADING || (lane->is_excused && behind_bytes > config->max_bytes / 2 &&
                                                        (consumer == CONSUMER_PRESENT || !is_stuck(lane)));
    return lane->is_excused || behind_bytes <= trail_purge_target_bytes(config)
               ? trail_writer_purge(lane->writer, error)
               : drop(lane, "since it is further behind than trail.max_size", error);
}

/* The lane to drop next for the sake of the disk; NULL if dropping all that may be dropped would not free enough. */
static SpokeTrail *choose_victim(const GPtrArray *lanes, uint64_t wanted_bytes)
{
    SpokeTrail *victim = NULL;
    uint64_t largest_bytes = 0;
    uint64_t all_bytes = 0;

    for (guint i = 0; i < lanes->len; i++) {
        SpokeTrail *lane = lanes->pdata[i];
        const TrailUsage usage = trail_usage(trail_of(lane));
        if (is_stuck(lane) && usage.segments > 1 && !trail_consumer_is_dropped(trail_of(lane))) {
            all_bytes += usage.bytes;
            victim = usage.bytes > largest_bytes ? lane : victim;
            largest_bytes = MAX(largest_bytes, usage.bytes);
        }
    }
    return all_bytes > wanted_bytes ? victim : NULL;
}

bool spoke_retention_purge(const GPtrArray *lanes, const char *directory, const ConfigTrail *config, GError **error)
{
    for (guint i = 0; i < lanes->len; i++) {
        if (!purge_lane(lanes->pdata[i], config, error)) {
            return false;
        }
    }
    for (guint turn = 0; turn < lanes->len; turn++) {
        const int64_t room_bytes = disk_space_available(directory, config, DISK_FOR_CAPTURE);
        SpokeTrail *victim = room_bytes <= 0 ? choose_victim(lanes, (uint64_t)-room_bytes) : NULL;
        if (victim == NULL || !drop(victim, "since it takes nothing and the disk is full", error)) {
            return victim == NULL;
        }
    }
    return true;
}

/* Returns the failure. */
static void *sync_share(void *context)
{
    const SyncShare *share = context;
    GError *failure = NULL;
    bool sound = true;

    for (guint i = share->first; sound && i < share->lanes->len; i += share->stride) {
        sound = trail_writer_sync(((SpokeTrail *)share->lanes->pdata[i])->writer, &failure);
    }
    return failure;
}

bool lanes_sync(const GPtrArray *lanes, GError **error)
{
    const guint count = CLAMP(lanes->len / LANES_PER_THREAD, 1, MOST_THREADS);
    SyncShare shares[MOST_THREADS] = {{lanes, 0, count, NULL}};

    for (guint i = 1; i < count; i++) {
        shares[i] = (SyncShare){lanes, i, count, NULL};
        shares[i].thread = g_thread_new("sync", sync_share, &shares[i]);
    }
    g_autoptr(GError) failure = sync_share(&shares[0]);
    for (guint i = 1; i < count; i++) {
        g_autoptr(GError) other = g_thread_join(shares[i].thread);
        failure = failure != NULL ? failure : g_steal_pointer(&other);
    }
    return failure == NULL || error_pass(error, &failure);
}
