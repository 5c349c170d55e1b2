/* Capture's part of `reload`: checks a changed configuration against the source, as `check` does, and prepares the
 * tables that it adds. It has its own thread and connections, so the stream and any snapshot continue meanwhile. It
 * never makes a slot or a publication. For a source that is removed, it undoes `prepare`. */
#pragma once

#include "base/task.h"
#include "capture/common/context.h"
#include "net/connection.h"

typedef struct ReloadCheck ReloadCheck;

/* Copies the proposal, and sends the answer over the connection. */
ReloadCheck *reload_check_start(const CaptureContext *capture, Connection *conn, const Pb__Proposal *proposal);
/* Cancels it, if it has not ended. Its thread may be connecting, so `pool` waits for that thread and frees it. */
void reload_check_abandon(ReloadCheck *reload_check, TaskPool *pool);

/* Checks a source that has no capture yet. Fails unless it is prepared. Blocks. */
MUST_CHECK bool reload_check_new_source(const Config *config, const ConfigSource *source, Latch *latch, GError **error);
