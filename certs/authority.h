/* The certificate authority in certs/ca, and what it signs. Its key is read for each use. All calls block. */
#pragma once

#include "certs/certificate.h"

char *authority_directory(const char *data_dir);
/* Whether its key is on this host. */
bool authority_is_here(const char *data_dir);
/* Fails with ERROR_PROBLEM unless it can sign. The caller clears the credential, after a failure too. */
MUST_CHECK bool authority_read(const char *data_dir, Credential *authority, GError **error);

/* Waits, for a second at most, until what begins now is not covered by the node's last revocation. Sets `*earliest` to
 * the first time that is not. */
MUST_CHECK bool authority_outwait_revocation(const char *data_dir, const Identity *identity, int64_t *earliest,
                                             GError **error);

/* A certificate for a node that has shown a token, and keeps its key to itself. */
X509 *authority_enrol(const char *data_dir, const Identity *identity, GBytes *secret, GBytes *key, int64_t seconds,
                      GError **error);
/* A later certificate for the same node and key, which lasts `seconds`, or if that is 0 as long as `old` did. Fails if
 * `old` is revoked, or is from another CA. */
X509 *authority_renew(const char *data_dir, X509 *old, int64_t seconds, GError **error);
