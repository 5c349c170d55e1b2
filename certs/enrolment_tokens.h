/* The one-time secrets with which nodes enrol. A node has at most one, of which only a hash is kept. All calls block.
 */
#pragma once

#include "certs/identity.h"

#include <stdint.h>

typedef struct {
    uint8_t bytes[32];
} Secret;

/* Takes the place of the node's earlier one. */
MUST_CHECK bool tokens_grant(const char *data_dir, const Identity *identity, int64_t until, Secret *secret,
                             GError **error);
/* Spends the token on that public key. The same key may ask again, since the answer can be lost. `revoked` is as from
 * cert_records_revoked(). Whoever lacks the secret learns nothing from the error. */
MUST_CHECK bool tokens_redeem(const char *data_dir, const Identity *identity, GBytes *secret, GBytes *key,
                              int64_t revoked, GError **error);
/* When the node's token expires, if it can still be used; otherwise 0. */
int64_t tokens_open_until(const char *data_dir, const Identity *identity);
