/* A router that is fed as the hub feeds one, and that checks what it sends on. */
#pragma once

#include "routing/router.h"

typedef struct Routing Routing;

Routing *routing_new(void);
void routing_free(Routing *routing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Routing, routing_free)

/* Both return false where the hub would stop. This takes over `cut`, which may be NULL; one that names a snapshot is
 * routed as a snapshot. */
bool routing_take_cut(Routing *routing, Pb__Cut *cut);
bool routing_take_records(Routing *routing, const BlockHead *head, Cursor records);

/* With three spokes, one of which loads a table if there is a snapshot. */
Pb__Cut *routing_sample_cut(uint64_t snapshot);
/* Records of every kind but a cut. */
GString *routing_sample_records(void);
