/* What the hub and the operator have told a spoke about one source. The loop's thread leaves it here for the runner's.
 */
#pragma once

#include "proto/link.pb-c.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    GAsyncQueue *resyncs;   /* of Pb__ResyncTables */
    GAsyncQueue *skips;     /* of Pb__Inquiry */
    GAsyncQueue *retrials;  /* likewise */
    GAsyncQueue *policies;  /* of Pb__Policies, each of which replaces the last */
    atomic_bool is_excused; /* from stopping at a change that the target refuses */
    atomic_bool halts_on_ddl;
    atomic_uint workers;    /* 0 before the first welcome */
    Pb__Policies *in_force; /* the runner's */
} Orders;

void orders_init(Orders *orders);
void orders_clear(Orders *orders);

/* Forgets all that was only for the link that has ended. */
void orders_forget(Orders *orders);
/* Copies them. NULL is for none. */
void orders_set_policies(Orders *orders, const Pb__Policies *policies);
/* On the runner's thread: the newest, which are valid until the next call. */
const Pb__Policies *orders_policies(Orders *orders);
