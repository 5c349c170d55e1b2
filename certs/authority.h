/* The certificate authority in certs/ca, and what it signs. Its key is read for each use. All calls block. */
#pragma once

#include "certs/certificate.h"

char *authority_directory(const char *data_dir);
/* Whether the CA's key is on this host. */
bool authority_is_here(const char *data_dir);
/* Fails with ERROR_PROBLEM unless it can sign. The caller clears the credential, after a failure too. */
MUST_CHECK bool authority_read(const char *data_dir, Credential *authority, GError **error);

/* Waits for up to a second, until the node's last revocation does not cover a certificate that begins now. Sets
 * `*earliest` to the first time that the revocation does not cover. */
MUST_CHECK bool authority_wait_after_revocation(const char *data_dir, const Identity *identity, int64_t *earliest,
                                                GError **error);

/* Signs the public `key` of a node that has shown the `secret` of its token. */
X509 *authority_enrol(const char *data_dir, const Identity *identity, GBytes *secret, GBytes *key, int64_t seconds,
                      GError **error);
/* A new certificate for the same node and key. It lasts `seconds`, or as long as `old` did if that is 0. Fails if `old`
 * is revoked, or is from another CA. */
X509 *authority_renew(const char *data_dir, X509 *old, int64_t seconds, GError **error);
