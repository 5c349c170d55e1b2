/* An agent's side of `trailhub skip` and `trailhub discards`, for one source. The event loop takes the requests, and
 * the runner's thread carries out those that write. */
#pragma once

#include "base/mailbox.h"
#include "net/agent_runner.h"
#include "target/target.h"

typedef struct {
    Mailbox *skips;   /* of Pb__AgentRequest */
    Mailbox *retries; /* likewise; the work takes and answers them */
    GPtrArray *lists; /* of DiscardList */
} DiscardCommands;

void discard_commands_init(DiscardCommands *commands);
/* Waits for the lists that are being read. */
void discard_commands_clear(DiscardCommands *commands);

/* Takes a frame with an AgentRequest, and may steal that. Fails unless its subject is DISCARDS, RETRY or SKIP.
 * Borrows `options` until the commands are cleared. */
MUST_CHECK bool discard_commands_take(DiscardCommands *commands, TargetOptions *options, Runner *runner,
                                      Connection *conn, Pb__Frame *frame, GError **error);
/* Call this when the connection to the hub has closed. */
void discard_commands_forget(DiscardCommands *commands);

/* For the runner's thread, before a try. `skip` is called if the agent has stopped. It marks the transaction that the
 * try is to skip, or returns false if there is none. */
void discard_commands_answer_skips(DiscardCommands *commands, Runner *runner, bool (*skip)(void *context),
                                   void *context);
