/* TLS contexts: version 1.3 only, with a certificate from our CA demanded of both ends, but for enrolment. */
#pragma once

#include "certs/certificate.h"

#include <openssl/ssl.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

/* The hub's identity gives a server context and any other a client's, whose handshake fails unless the peer's
 * certificate is the hub's. Fails with ERROR_RETRY while the files are not there, and with ERROR_PROBLEM if they are
 * unreadable, expired, or another identity's. */
SSL_CTX *tls_context_new(const char *data_dir, const Identity *identity, GError **error);

/* A text that changes when one of the files is replaced, from which that makes a context. */
char *tls_stamp(const char *data_dir, const Identity *identity);
/* Lets a server's peers come without a certificate. One that is shown must still be good. */
void tls_admit_guests(SSL_CTX *context);
/* A client without a certificate, whose handshake fails unless the server has that key. Borrows `pin`. */
SSL_CTX *tls_guest_context_new(const Pin *pin, GError **error);

/* Whether a context could be made with that certificate in place of the directory's. */
MUST_CHECK bool tls_check_certificate(const char *directory, const Identity *identity, X509 *certificate,
                                      GError **error);

/* Why a certificate was refused, for a result of SSL_get_verify_result(). */
const char *tls_verdict_text(long verdict);
/* The peer of a finished handshake: a guest if it has shown no certificate. Fails if its certificate names no role or
 * no valid name. */
MUST_CHECK bool tls_peer_identity(const SSL *ssl, Identity *identity, GError **error);
