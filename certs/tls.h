/* TLS contexts, for version 1.3 only. Both ends must show a certificate from our CA, except during enrolment. */
#pragma once

#include "certs/certificate.h"

#include <openssl/ssl.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

/* Makes a client's context, which for the hub is also a server's. A client's handshake fails unless the
 * peer has the hub's certificate. Fails with ERROR_RETRY if the files are missing. Fails with ERROR_PROBLEM if they are
 * unreadable, expired, or for another identity. */
SSL_CTX *tls_context_new(const char *data_dir, const Identity *identity, GError **error);

/* A text that changes whenever one of the files that tls_context_new() reads is replaced. */
char *tls_stamp(const char *data_dir, const Identity *identity);
/* Lets peers connect to a server without a certificate. If a peer shows one, it must still be valid. */
void tls_allow_guests(SSL_CTX *context);
/* Lets a peer connect to a server with the hub's certificate. The context must then not be used for a client. */
void tls_allow_other_hub(SSL_CTX *context);
/* A client without a certificate, whose handshake fails unless the server has that key. Borrows `pin`. */
SSL_CTX *tls_guest_context_new(const Pin *pin, GError **error);

/* Whether a context could be made with that certificate in place of the directory's. */
MUST_CHECK bool tls_check_certificate(const char *directory, const Identity *identity, X509 *certificate,
                                      GError **error);

/* Why a certificate was refused, for a result of SSL_get_verify_result(). */
const char *tls_verify_error_text(long result);
/* The peer of a finished handshake: a guest if it has shown no certificate. Fails if its certificate names no role or
 * no valid name. */
MUST_CHECK bool tls_peer_identity(const SSL *ssl, Identity *identity, GError **error);
