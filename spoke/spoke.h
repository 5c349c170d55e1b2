/* The spoke role: applies each source's trail from the hub to one target. It needs nothing on disk. For the
 * event loop. */
#pragma once

#include "base/loop.h"
#include "config/config.h"

typedef struct Spoke Spoke;

/* The spokes of one process share its memory. Fails only for a wrong DSN; any other failure is retried. */
Spoke *spoke_start(Loop *loop, const Config *config, const ConfigSpoke *own, size_t spokes_in_process, GError **error);
/* Disconnects from the hub and tells its threads to stop. Does not wait. */
void spoke_stop(Spoke *spoke);
/* Stops it, and waits for its threads. Once it is stopped, any thread may call this. */
void spoke_free(Spoke *spoke);
const ConfigSpoke *spoke_config(const Spoke *spoke);
/* How many files a spoke keeps open. */
size_t spoke_files(const ConfigSpoke *config, size_t source_count);
