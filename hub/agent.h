/* The hub's end of a link to a capture, which writes only its own source, or to a spoke, which reads only its own
 * trails. */
#pragma once

#include "hub/estate.h"

typedef struct Agent Agent;

/* Borrows the link, which has opened, and welcomes its peer. Fails if the file lacks that, or it is there already. */
Agent *agent_admit(Estate *estate, Link *link, GError **error);
void agent_free(Agent *agent);

MUST_CHECK bool agent_take(Agent *agent, Pb__Frame *frame, GError **error);
/* The link has room again. */
void agent_pump(const Agent *agent);
/* Right after estate_adopt(): welcomes it anew. If the file no longer has it, this fails, and it must be freed. */
MUST_CHECK bool agent_follow_file(Agent *agent, GError **error);
