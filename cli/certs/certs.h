/* Code that the certificate commands share. A node is the hub, the operator or an agent. */
#pragma once

#include "certs/identity.h"
#include "cli/common/command.h"

/* Issues a certificate for each node of the configuration that has none on this host. */
MUST_CHECK bool certs_issue_for(const Config *config, GError **error);

/* Reads the node that the arguments name. */
MUST_CHECK bool certs_read_node(const Invocation *invocation, Identity *identity, GError **error);
/* Fails if the configuration is the hub's, and does not have that node. */
MUST_CHECK bool certs_check_listed(const Config *config, const Identity *identity, GError **error);
/* Whether the node's newest recorded certificate is neither expired nor revoked. */
bool certs_has_valid(const char *data_dir, const Identity *identity);
/* Reads --valid. Without that option, `*seconds` is not changed. */
MUST_CHECK bool certs_read_valid(const Invocation *invocation, int64_t least_seconds, int64_t *seconds, GError **error);
