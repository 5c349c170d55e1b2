/* The spoke role: applies each source's trail from the hub to one target. It keeps nothing on disk. On the loop's
 * thread. */
#pragma once

#include "base/loop.h"
#include "config/config.h"

typedef struct Spoke Spoke;

/* `neighbours` is how many spokes share this process, and so its memory. Fails only for a wrong DSN; all else is tried
 * again. Borrows the configuration. */
Spoke *spoke_start(Loop *loop, const Config *config, const ConfigSpoke *own, size_t neighbours, GError **error);
/* Closes its link and has its threads stop, without waiting. */
void spoke_stop(Spoke *spoke);
/* Stops it, and waits for them. Once it is stopped, any thread may do this. */
void spoke_free(Spoke *spoke);

const ConfigSpoke *spoke_config(const Spoke *spoke);

/* How many files one has open. */
size_t spoke_files(const ConfigSpoke *config, size_t source_count);
