/* The capture role: reads one source into a local trail, and ships that to the hub. Call these on the loop's thread. */
#pragma once

#include "base/loop.h"
#include "config/config.h"

typedef struct Capture Capture;

/* Fails only if the DSN is wrong or the directory is unusable. Anything else is tried again. Borrows the
 * configuration. */
Capture *capture_start(Loop *loop, const Config *config, const ConfigSource *source, GError **error);
/* Does not wait. Afterwards any thread may free it. */
void capture_stop(Capture *capture);
/* Stops it, and waits for its threads. */
void capture_free(Capture *capture);
