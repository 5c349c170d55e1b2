/* What the commands about certificates share. */
#pragma once

#include "certs/identity.h"
#include "cli/common/command.h"

/* An array of Identity: the hub, the operator, and the file's captures and spokes. */
GArray *certs_nodes_of(const Config *config);
/* For each of those that has none on this host. */
MUST_CHECK bool certs_issue_for(const Config *config, GError **error);

/* The node that the arguments name. */
MUST_CHECK bool certs_read_node(const Invocation *invocation, Identity *identity, GError **error);
/* Fails if the file is the hub's, and lacks that node. */
MUST_CHECK bool certs_check_listed(const Config *config, const Identity *identity, GError **error);
/* Whether the newest certificate on record for it would be admitted. */
bool certs_has_valid(const char *data_dir, const Identity *identity);
/* Leaves `*seconds` as it is without --valid. */
MUST_CHECK bool certs_read_valid(const Invocation *invocation, int64_t least_seconds, int64_t *seconds, GError **error);
