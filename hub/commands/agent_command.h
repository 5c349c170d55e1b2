/* Passes an operator's inquiry on to an agent, and its replies back. */
#pragma once

#include "hub/state/hub_state.h"

typedef struct AgentCommand AgentCommand;

/* Answers over `link`, which it borrows. It fails as soon as the agent goes. For one that is away, the hub answers what
 * it can, and fails the rest at once. */
AgentCommand *agent_command_new(HubState *hub, Connection *conn, const Pb__AgentRequest *request);
void agent_command_free(AgentCommand *inquiry);

void agent_commands_take_reply(const HubState *hub, const Connection *agent, Pb__Reply *reply);
void agent_commands_lose_agent(const HubState *hub, const Connection *agent);
