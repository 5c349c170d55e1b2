/* Holds a changed file against the source, as `check` does, and prepares what it adds. It has a thread and connections
 * of its own, so the stream and the loads go on meanwhile. It never makes a slot or a publication. */
#pragma once

#include "base/task.h"
#include "capture/common/context.h"
#include "net/connection.h"

typedef struct ReloadCheck ReloadCheck;

/* Copies the proposal, and answers it over the link. */
ReloadCheck *reload_check_start(const CaptureContext *capture, Connection *conn, const Pb__Proposal *proposal);
/* Gives it up, if it has not ended. `pool` waits for its thread, which may be connecting, and frees it. */
void reload_check_abandon(ReloadCheck *reload_check, TaskPool *pool);
