/* The hub role: takes each source's trail, routes it, and serves each spoke its own. On the loop's thread. */
#pragma once

#include "base/loop.h"
#include "config/config.h"
#include "proto/protocol.pb-c.h"

typedef struct Hub Hub;

/* The process's part in a reload. */
typedef struct {
    /* Reads the file again, and checks what needs no database. */
    Config *(*read)(void *context, GError **error);
    /* The hub has taken that one up. */
    void (*adopted)(void *context, const Config *config);
    void *context;
} HubHost;

/* Borrows the configuration. */
Hub *hub_start(Loop *loop, const Config *config, const HubHost *host, GError **error);
/* Begins a reload, whose outcome goes to the log. */
void hub_reload(Hub *hub);
void hub_free(Hub *hub);

/* How many files it has open for its spokes, when all are loading. */
size_t hub_spoke_files(const Config *config);

Pb__LoadProgress hub_load_progress(const Hub *hub);
