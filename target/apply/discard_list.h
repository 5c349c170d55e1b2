/* An agent's side of `trailhub discards`: lists a source's discards. */
#pragma once

#include "net/connection.h"
#include "target/target.h"

typedef struct DiscardList DiscardList;

/* For the event loop. The list has its own thread and connection, so it works whether the agent is applying or has
 * stopped. Borrows `options`. */
DiscardList *discard_list_start(TargetOptions *options, Connection *conn, const Pb__AgentRequest *request);
void discard_list_free(DiscardList *list);
bool discard_list_has_ended(const DiscardList *list);
