/* The hub's end of a link to a capture, which writes only its own source, or to a spoke, which reads only its own
 * trails. */
#pragma once

#include "hub/state/hub_state.h"

typedef struct AgentConnection AgentConnection;

/* Borrows the link, which has opened, and welcomes its peer. Fails if the file lacks that, or it is there already. */
AgentConnection *agent_connection_admit(HubState *hub, Connection *conn, GError **error);
void agent_connection_free(AgentConnection *agent);
/* Records that an agent was refused because of its protocol version. */
void agent_connection_note_mismatch(HubState *hub, const Identity *identity, const GError *cause);

MUST_CHECK bool agent_connection_take(AgentConnection *agent, Pb__Frame *frame, GError **error);
/* The link has room again. */
void agent_connection_pump(const AgentConnection *agent);
/* Right after hub_state_adopt(): welcomes it anew. If the file no longer has it, this fails, and it must be freed. */
MUST_CHECK bool agent_connection_reconfigure(AgentConnection *agent, GError **error);
