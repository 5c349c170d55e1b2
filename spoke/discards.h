/* The spoke's side of `trailhub discards`: lists a source's discards, and retries them. */
#pragma once

#include "net/connection.h"
#include "spoke/table_states.h"
#include "target/apply/discarder.h"

typedef struct DiscardList DiscardList;

/* For the event loop. The list has its own thread and connection, so it works whether the spoke is applying or has
 * stopped. Borrows `options`. */
DiscardList *discard_list_start(TargetOptions *options, Connection *conn, const Pb__AgentRequest *request);
void discard_list_free(DiscardList *list);
bool discard_list_has_ended(const DiscardList *list);

/* Applies the open discards again, in order. Call between transactions; it commits. A discard that is refused again
 * stays open. One whose table has changed since is overtaken. Counts the outcomes in `reply`. */
MUST_CHECK bool discard_retry_run(TableStates *states, Applier *applier, Discarder *discarder,
                                  const Pb__AgentRequest *request, Pb__Reply *reply, GError **error);
