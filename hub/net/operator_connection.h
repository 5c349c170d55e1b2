/* The hub's end of a link to the operator. */
#pragma once

#include "hub/commands/agent_command.h"
#include "hub/commands/reload.h"
#include "hub/commands/verify.h"
#include "hub/commands/wait.h"

/* The first four are borrowed, and the rest starts zeroed. */
typedef struct {
    HubState *hub;
    const ReloadHost *host;
    Connection *conn;

    bool has_asked; /* for one of these, or a reload */
    HubWait *waiter;
    HubVerify *audit;
    AgentCommand *inquiry;
} OperatorConnection;

MUST_CHECK bool operator_connection_take(OperatorConnection *commander, const Pb__Frame *frame, GError **error);
/* Gives up what it has asked for. */
void operator_connection_clear(OperatorConnection *commander);
