/* Nodes, which hold the certificates: in a message, and in the configuration. */
#pragma once

#include "certs/identity.h"
#include "config/config.h"
#include "proto/protocol.pb-c.h"

/* Borrows from `identity`. */
static inline Pb__Node node_of(const Identity *identity)
{
    Pb__Node node = PB__NODE__INIT;

    node.role = (char *)role_name(identity->role);
    node.name = (char *)identity->name;
    return node;
}

MUST_CHECK static inline bool node_identity(const Pb__Node *node, Identity *identity, GError **error)
{
    return (node != NULL && identity_parse(node->role, node->name, identity)) ||
           error_set(error, ERROR_PROBLEM, "the message names no node");
}

/* An array of Identity: the hub, the operator, and each agent that the configuration needs. */
GArray *nodes_of_config(const Config *config);
/* Fails with ERROR_CONFIG if the configuration does not need that agent. */
MUST_CHECK bool node_check_configured(const Config *config, const Identity *identity, GError **error);
