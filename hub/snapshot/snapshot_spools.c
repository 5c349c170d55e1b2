#include "hub/snapshot/snapshot_spools.h"

#include "plan/row_digest.h"

typedef struct {
    uint64_t name;
    uint64_t sequence;
    Trail *trail;
    bool is_kept; /* also while the spoke is away, if there is room */
} Spool;

static void spool_clear(void *data)
{
    Spool *spool = data;

    if (spool->trail != NULL) {
        trail_discard(spool->trail);
        trail_unref(spool->trail);
    }
}

SpokeSpools *spools_new(void)
{
    SpokeSpools *spools = g_new0(SpokeSpools, 1);

    spools->waiting = g_array_new(FALSE, FALSE, sizeof(Spool));
    g_array_set_clear_func(spools->waiting, spool_clear);
    return spools;
}

void spools_free(SpokeSpools *spools)
{
    g_array_unref(spools->waiting);
    g_free(spools);
}

void spools_add(SpokeSpools *spools, const Pb__Cut *cut, uint64_t sequence, Trail *rows, Trail *digests)
{
    *spools = (SpokeSpools){spools->waiting, cut->snapshot, sequence, .is_pending = true};
    /* A load can simply be repeated. A rule change cannot: without its rows, the spoke must copy the whole table. */
    const Spool spool = {cut->snapshot, sequence, trail_ref(rows), cut->purpose == PB__PURPOSE__RULE_CHANGE};
    g_array_append_val(spools->waiting, spool);
    if (digests != NULL) {
        g_array_append_vals(spools->waiting, &(Spool){digests_name(cut->snapshot), sequence, trail_ref(digests), false},
                            1);
    }
}

Trail *spools_take(SpokeSpools *spools, uint64_t name)
{
    for (guint i = 0; i < spools->waiting->len; i++) {
        Spool *spool = &g_array_index(spools->waiting, Spool, i);
        if (spool->name == name) {
            Trail *trail = g_steal_pointer(&spool->trail);
            trail_set_consumer(trail, CONSUMER_LOADING);
            g_array_remove_index(spools->waiting, i);
            return trail;
        }
    }
    return NULL;
}

void spools_discard(SpokeSpools *spools, uint64_t snapshot)
{
    for (guint i = spools->waiting->len; i-- > 0;) {
        const Spool *spool = &g_array_index(spools->waiting, Spool, i);
        if (spool->name == snapshot || spool->name == digests_name(snapshot)) {
            g_array_remove_index(spools->waiting, i);
        }
    }
}

void spools_review(SpokeSpools *spools, const SpoolReader *reader)
{
    uint64_t bytes = 0;

    spools->is_pending &= reader->is_connected && reader->passed < spools->sequence;
    for (guint i = spools->waiting->len; i-- > 0;) {
        const Spool *spool = &g_array_index(spools->waiting, Spool, i);
        bytes += trail_usage(spool->trail).bytes;
        trail_set_consumer(spool->trail, reader->consumer);
        const bool is_given_up = spool->is_kept ? reader->consumer == CONSUMER_AWAY && bytes >= reader->most_kept_bytes
                                                : !reader->is_connected;
        if (spool->sequence <= reader->passed || is_given_up) {
            g_array_remove_index(spools->waiting, i);
        }
    }
}
