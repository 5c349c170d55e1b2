/* The ingest role: applies one source's Oracle feed to the copy. Call these on the loop's thread.
 *
 * How to read the feed comes from the process's own configuration, and what to do with its tables comes from the hub.
 */
#pragma once

#include "base/loop.h"
#include "config/config.h"

typedef struct Ingest Ingest;

/* Whether the process's own configuration can take the place of the hub's, if the hub cannot be reached. */
bool ingest_can_start_alone(const Config *config, const ConfigSource *source);

/* `source` has a feed. Fails only if the DSN is wrong or the directory is unusable. Anything else is tried again.
 * Borrows the configuration. */
Ingest *ingest_start(Loop *loop, const Config *config, const ConfigSource *source, GError **error);
/* After a reload in this process: reads the feed as `config` says. The source must still have one, and the same DSN. */
void ingest_reconfigure(Ingest *ingest, const Config *config);
/* Does not wait. Afterwards any thread may free it. */
void ingest_stop(Ingest *ingest);
/* Stops it, and waits for its threads. */
void ingest_free(Ingest *ingest);
