/* The role that an operator's inquiry is about, and what the hub itself knows of it. */
#pragma once

#include "hub/state/hub_state.h"

typedef struct {
    Identity identity;
    const HubSource *source; /* for a capture */
    const HubSpoke *spoke;   /* for a spoke; for the hub there is neither */
    Connection *conn;        /* NULL while the agent is away */
} Addressee;

/* A node without a role is the hub, or the one agent of that name. Fails with ERROR_CONFIG. Valid until a reload. */
MUST_CHECK bool addressee_find(const HubState *hub, const Pb__Node *node, Addressee *subject, GError **error);

/* The hub's own reply: who is meant, whether it is away or paused, and the errors that it last reported. */
Pb__Reply *addressee_describe(const HubState *hub, const Addressee *subject);
