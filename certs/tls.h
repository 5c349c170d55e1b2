/* TLS contexts: version 1.3 only, with a certificate from our CA demanded of both ends. */
#pragma once

#include "certs/identity.h"

#include <openssl/ssl.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

/* The hub's identity gives a server context and any other a client's, whose handshake fails unless the peer's
 * certificate is the hub's. Fails with ERROR_RETRY while the files are not there, and with ERROR_PROBLEM if they are
 * unreadable, expired, or another identity's. */
SSL_CTX *tls_context_new(const char *data_dir, const Identity *identity, GError **error);

/* The peer of a finished handshake. Fails if its certificate names no role or no valid name. */
MUST_CHECK bool tls_peer_identity(const SSL *ssl, Identity *identity, GError **error);
