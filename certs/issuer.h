/* Makes and renews the directories of nodes under certs/, each with a key and its certificate. All calls block, and are
 * safe to interrupt and to run in two processes at once. */
#pragma once

#include "certs/identity.h"

#include <stdint.h>

/* Issues a certificate for each of `identities` that has none here, making the CA first if there is
 * none and no certificate either. Needs the CA's key only if something is to be issued. Adds the directory of each new
 * one to `issued`, an array that owns its strings, unless that is NULL. */
MUST_CHECK bool issuer_add_missing(const char *data_dir, const Identity *identities, size_t count, int64_t seconds,
                                   GPtrArray *issued, GError **error);
/* Issues one with a new key, in place of any that is here. */
MUST_CHECK bool issuer_replace(const char *data_dir, const Identity *identity, int64_t seconds, GError **error);
/* As authority_renew(), for the one that is here. */
MUST_CHECK bool issuer_renew(const char *data_dir, const Identity *identity, int64_t seconds, GError **error);

/* Puts a directory that was filled under another name in its place. */
MUST_CHECK bool issuer_publish(const char *staging, const char *directory, GError **error);
