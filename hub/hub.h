/* The hub role: takes each source's trail, routes it, and serves each spoke its own. On the loop's thread. */
#pragma once

#include "base/loop.h"
#include "config/config.h"
#include "proto/link.pb-c.h"

typedef struct Hub Hub;

/* Borrows the configuration. */
Hub *hub_start(Loop *loop, const Config *config, GError **error);
void hub_free(Hub *hub);

/* How many files it has open for its spokes, when all are loading. */
size_t hub_spoke_files(const Config *config);

Pb__LoadProgress hub_load_progress(const Hub *hub);
