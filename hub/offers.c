#include "hub/offers.h"

#include "proto/digest.h"

typedef struct {
    uint64_t name;
    uint64_t sequence;
    Trail *trail;
    bool is_kept;
} Offer;

static void offer_free(void *data)
{
    Offer *offer = data;

    if (offer->trail != NULL) {
        trail_discard(offer->trail);
        trail_unref(offer->trail);
    }
    g_free(offer);
}

GPtrArray *offers_new(void)
{
    return g_ptr_array_new_with_free_func(offer_free);
}

void offers_add(GPtrArray *offers, uint64_t name, uint64_t sequence, Trail *trail, bool is_kept)
{
    g_ptr_array_add(offers, g_memdup2(&(Offer){name, sequence, trail_ref(trail), is_kept}, sizeof(Offer)));
}

Trail *offers_take(GPtrArray *offers, uint64_t name)
{
    for (guint i = 0; i < offers->len; i++) {
        Offer *offer = offers->pdata[i];
        if (offer->name == name) {
            Trail *trail = g_steal_pointer(&offer->trail);
            trail_set_consumer(trail, CONSUMER_LOADING);
            g_ptr_array_remove_index(offers, i);
            return trail;
        }
    }
    return NULL;
}

void offers_withdraw(GPtrArray *offers, uint64_t snapshot)
{
    for (guint i = offers->len; i-- > 0;) {
        const Offer *offer = offers->pdata[i];
        if (offer->name == snapshot || offer->name == digests_name(snapshot)) {
            g_ptr_array_remove_index(offers, i);
        }
    }
}

void offers_review(GPtrArray *offers, const Taker *taker)
{
    uint64_t bytes = 0;

    for (guint i = offers->len; i-- > 0;) {
        const Offer *offer = offers->pdata[i];
        bytes += trail_usage(offer->trail).bytes;
        trail_set_consumer(offer->trail, taker->consumer);
        const bool is_given_up =
            offer->is_kept ? taker->consumer == CONSUMER_AWAY && bytes >= taker->kept_bytes : !taker->has_link;
        if (offer->sequence <= taker->passed || is_given_up) {
            g_ptr_array_remove_index(offers, i);
        }
    }
}
