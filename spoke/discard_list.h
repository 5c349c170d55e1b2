/* Lists a source's discards for `trailhub discards`. It has its own thread and connection, so it works whether the
 * spoke is applying or has stopped. For the event loop. */
#pragma once

#include "net/connection.h"
#include "target/target.h"

typedef struct DiscardList DiscardList;

/* Borrows `options`. */
DiscardList *discard_list_start(TargetOptions *options, Connection *conn, const Pb__AgentRequest *request);
void discard_list_free(DiscardList *list);
bool discard_list_has_ended(const DiscardList *list);
