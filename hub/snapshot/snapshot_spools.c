#include "hub/snapshot/snapshot_spools.h"

#include "base/clock.h"

/* Longer than a spoke takes to reconnect. On a full disk, the other spokes may have to wait this long. */
enum {
    RETURN_MS = 10000
};

typedef struct {
    uint64_t name;
    uint64_t sequence;
    Trail *trail;
    TaskPool *pool;
    RowServer *server; /* may be NULL; still needed after the spoke has read all of the trail */
} Spool;

static void spool_clear(void *data)
{
    Spool *spool = data;

    g_clear_pointer(&spool->server, row_server_free);
    if (spool->trail != NULL) {
        trail_discard(spool->trail);
        task_pool_destroy(spool->pool, (GDestroyNotify)trail_unref, spool->trail);
    }
}

SpokeSpools *spools_new(TaskPool *pool)
{
    SpokeSpools *spools = g_new0(SpokeSpools, 1);

    spools->pool = pool;
    spools->waiting = g_array_new(FALSE, FALSE, sizeof(Spool));
    g_array_set_clear_func(spools->waiting, spool_clear);
    return spools;
}

void spools_free(SpokeSpools *spools)
{
    g_array_unref(spools->waiting);
    g_free(spools);
}

void spools_add(SpokeSpools *spools, const Pb__Cut *cut, uint64_t sequence, Trail *rows, RowServer *server)
{
    spools->snapshot = cut->snapshot;
    spools->sequence = sequence;
    spools->is_pending = true;
    g_array_append_vals(spools->waiting, &(Spool){cut->snapshot, sequence, trail_ref(rows), spools->pool, server}, 1);
}

static Spool *find_spool(const SpokeSpools *spools, uint64_t name)
{
    for (guint i = 0; i < spools->waiting->len; i++) {
        Spool *spool = &g_array_index(spools->waiting, Spool, i);
        if (spool->name == name && !trail_is_discarded(spool->trail)) {
            return spool;
        }
    }
    return NULL;
}

Trail *spools_find(const SpokeSpools *spools, uint64_t name)
{
    const Spool *spool = find_spool(spools, name);
    Trail *trail = spool != NULL ? spool->trail : NULL;

    for (guint i = 0; trail == NULL && i < spools->waiting->len; i++) {
        const RowServer *server = g_array_index(spools->waiting, Spool, i).server;
        trail = server != NULL ? row_server_answer(server, name) : NULL;
    }
    return trail != NULL ? trail_ref(trail) : NULL;
}

RowServer *spools_row_server(const SpokeSpools *spools, uint64_t snapshot)
{
    for (guint i = 0; i < spools->waiting->len; i++) {
        const Spool *spool = &g_array_index(spools->waiting, Spool, i);
        if (spool->name == snapshot) {
            return spool->server;
        }
    }
    return NULL;
}

Trail *spools_take(SpokeSpools *spools, uint64_t name)
{
    Spool *spool = find_spool(spools, name);
    Trail *trail = spool != NULL ? g_steal_pointer(&spool->trail) : NULL;

    if (spool != NULL) {
        g_array_remove_index(spools->waiting, (guint)(spool - &g_array_index(spools->waiting, Spool, 0)));
    }
    return trail;
}

void spools_discard(SpokeSpools *spools, uint64_t snapshot)
{
    for (guint i = spools->waiting->len; i-- > 0;) {
        const Spool *spool = &g_array_index(spools->waiting, Spool, i);
        if (spool->name == snapshot) {
            g_array_remove_index(spools->waiting, i);
        }
    }
}

void spools_review(SpokeSpools *spools, const SpoolReader *reader)
{
    const bool is_present = reader->consumer != CONSUMER_AWAY;
    uint64_t bytes = 0;

    if (spools->is_present && !is_present) {
        spools->expected_until_ms = clock_ms() + RETURN_MS;
    }
    spools->is_present = is_present;
    const bool is_away = !is_present && clock_ms() >= spools->expected_until_ms;
    for (guint i = spools->waiting->len; i-- > 0;) {
        const Spool *spool = &g_array_index(spools->waiting, Spool, i);
        bytes += trail_usage(spool->trail).bytes + (spool->server != NULL ? row_server_bytes(spool->server) : 0);
        trail_set_consumer(spool->trail, is_away ? CONSUMER_AWAY : CONSUMER_LOADING);
        if (spool->sequence <= reader->passed || (trail_is_discarded(spool->trail) && spool->server == NULL) ||
            (is_away && bytes >= reader->most_kept_bytes)) {
            g_array_remove_index(spools->waiting, i);
        }
    }
    spools->is_pending &= reader->passed < spools->sequence && (reader->is_connected || spools->waiting->len > 0);
}
