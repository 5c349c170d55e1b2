/* The hub's end of a connection to an agent. A capture or an ingest may speak only for its own source, and a spoke may
 * read only its own trails. */
#pragma once

#include "hub/state/hub_state.h"

typedef struct AgentConnection AgentConnection;

/* Borrows the connection, and sends the agent its settings. Fails if the agent is not configured, or is already
 * connected. */
AgentConnection *agent_connection_admit(HubState *hub, Connection *conn, GError **error);
void agent_connection_free(AgentConnection *agent);
/* Records that an agent was refused because of its protocol version. */
void agent_connection_note_mismatch(HubState *hub, const Identity *identity, const GError *cause);

MUST_CHECK bool agent_connection_take(AgentConnection *agent, Pb__Frame *frame, GError **error);
/* Call this when the connection has room again. */
void agent_connection_pump(const AgentConnection *agent);
/* Call this right after hub_state_reconfigure(). If it fails, the agent is no longer configured and must be freed. */
MUST_CHECK bool agent_connection_reconfigure(AgentConnection *agent, GError **error);
/* Sends the source's capture its settings, and the spec for a new epoch, if it has chosen this hub. */
void agent_connection_welcome_capture(const HubSource *source);
