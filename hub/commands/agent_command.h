/* The operator's commands that an agent carries out: pause, resume, report, skip and discards. The hub forwards the
 * command to the agent, and the replies to the operator. */
#pragma once

#include "hub/state/hub_state.h"

/* If the agent is offline, the hub answers what it can, and fails the rest at once. */
void agent_command_start(HubState *hub, Connection *conn, const Pb__AgentRequest *message);
void agent_commands_take_reply(const HubState *hub, const Connection *agent, Pb__Reply *reply);
/* Fails the commands that wait for this agent, which has disconnected. */
void agent_commands_lose_agent(const HubState *hub, const Connection *agent);
