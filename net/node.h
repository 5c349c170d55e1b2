/* Converts between an Identity and the Pb__Node in a message. */
#pragma once

#include "certs/identity.h"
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
