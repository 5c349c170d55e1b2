/* What the commands about certificates share. */
#pragma once

#include "certs/identity.h"
#include "cli/command.h"

/* An array of Identity: the hub, the operator, and the file's captures and spokes. */
GArray *certs_nodes_of(const Config *config);
/* For each of those that has none on this host. */
MUST_CHECK bool certs_issue_for(const Config *config, GError **error);

/* The node that the arguments name. `must_be_listed`: in the file, if that is the hub's. */
MUST_CHECK bool certs_read_node(const Invocation *invocation, bool must_be_listed, Identity *identity, GError **error);
/* Leaves `*seconds` as it is without --valid. */
MUST_CHECK bool certs_read_valid(const Invocation *invocation, int64_t least_seconds, int64_t *seconds, GError **error);
