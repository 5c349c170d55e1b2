#include "hub/snapshot/snapshot_spools.h"

#include "plan/row_digest.h"

typedef struct {
    uint64_t name;
    uint64_t sequence;
    Trail *trail;
    bool is_kept;
} Spool;

static void offer_free(void *data)
{
    Spool *offer = data;

    if (offer->trail != NULL) {
        trail_discard(offer->trail);
        trail_unref(offer->trail);
    }
    g_free(offer);
}

GPtrArray *spools_new(void)
{
    return g_ptr_array_new_with_free_func(offer_free);
}

void spools_add(GPtrArray *offers, uint64_t name, uint64_t sequence, Trail *trail, bool is_kept)
{
    g_ptr_array_add(offers, g_memdup2(&(Spool){name, sequence, trail_ref(trail), is_kept}, sizeof(Spool)));
}

Trail *spools_take(GPtrArray *offers, uint64_t name)
{
    for (guint i = 0; i < offers->len; i++) {
        Spool *offer = offers->pdata[i];
        if (offer->name == name) {
            Trail *trail = g_steal_pointer(&offer->trail);
            trail_set_consumer(trail, CONSUMER_LOADING);
            g_ptr_array_remove_index(offers, i);
            return trail;
        }
    }
    return NULL;
}

void spools_withdraw(GPtrArray *offers, uint64_t snapshot)
{
    for (guint i = offers->len; i-- > 0;) {
        const Spool *offer = offers->pdata[i];
        if (offer->name == snapshot || offer->name == digests_name(snapshot)) {
            g_ptr_array_remove_index(offers, i);
        }
    }
}

void spools_review(GPtrArray *offers, const SpoolReader *taker)
{
    uint64_t bytes = 0;

    for (guint i = offers->len; i-- > 0;) {
        const Spool *offer = offers->pdata[i];
        bytes += trail_usage(offer->trail).bytes;
        trail_set_consumer(offer->trail, taker->consumer);
        const bool is_given_up =
            offer->is_kept ? taker->consumer == CONSUMER_AWAY && bytes >= taker->kept_bytes : !taker->has_link;
        if (offer->sequence <= taker->passed || is_given_up) {
            g_ptr_array_remove_index(offers, i);
        }
    }
}
