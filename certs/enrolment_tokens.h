/* The one-time secrets with which nodes enrol. A node has at most one, of which only a hash is kept. All calls block.
 *
 * With two hubs, only the one on whose host a token was made accepts it. So it cannot be used twice, even while the
 * hubs cannot reach each other. */
#pragma once

#include "certs/identity.h"
#include "proto/pair.pb-c.h"

#include <stdint.h>

typedef struct {
    uint8_t bytes[32];
} Secret;

/* Makes a token, which replaces the node's earlier one. */
MUST_CHECK bool tokens_grant(const char *data_dir, const Identity *identity, int64_t until, Secret *secret,
                             GError **error);
/* Uses up the token for that public key. The same key may ask again, because the answer can be lost. `revoked` comes
 * from cert_records_revoked(). If the secret is wrong, the error reveals nothing about the token. */
MUST_CHECK bool tokens_redeem(const char *data_dir, const Identity *identity, GBytes *secret, GBytes *key,
                              int64_t revoked, GError **error);
/* When the node's token expires, if it can still be used; otherwise 0. */
int64_t tokens_open_until(const char *data_dir, const Identity *identity);

/* NULL if the node has no token. */
Pb__TokenRecord *tokens_read(const char *data_dir, const Identity *identity);
/* Takes the other hub's record, as record_merge() describes. */
MUST_CHECK bool tokens_merge(const char *data_dir, const Identity *identity, const Pb__TokenRecord *theirs, bool yields,
                             GError **error);
