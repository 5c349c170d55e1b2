/* The hub role: receives each source's trail, routes it, and serves each spoke its own trail. For the event loop's
 * thread. */
#pragma once

#include "base/latch.h"
#include "base/loop.h"
#include "config/config.h"
#include "proto/protocol.pb-c.h"

typedef struct Hub Hub;

/* What a reload needs from the process that runs the hub. */
typedef struct {
    /* Reads the configuration again, and checks what needs no database. */
    Config *(*read)(void *context, GError **error);
    /* The hub now uses this configuration. */
    void (*adopted)(void *context, const Config *config);
    void *context;
    /* Checks a source that a reload adds; on another thread. NULL unless this process runs the sources' agents. */
    bool (*check_source)(const Config *config, const ConfigSource *source, Latch *latch, GError **error);
} HubHost;

/* Borrows the configuration. */
Hub *hub_start(Loop *loop, const Config *config, const HubHost *host, GError **error);
/* Begins a reload. Its result goes to the log. */
void hub_reload(Hub *hub);
void hub_free(Hub *hub);

/* How many files the hub has open for its spokes while all of them are loading. */
size_t hub_spoke_files(const Config *config);

Pb__LoadProgress hub_load_progress(const Hub *hub);
