/* Automatic cleanup for OpenSSL's objects, and its errors as GErrors. */
#pragma once

#include "base/error.h"

#include <openssl/x509.h>

typedef STACK_OF(X509) Certificates;
void certificates_free(Certificates *certificates);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIGNUM, BN_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Certificates, certificates_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_EXTENSION, X509_EXTENSION_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_STORE_CTX, X509_STORE_CTX_free)

/* Sets ERROR_PROBLEM, with OpenSSL's reason after the message, and returns false. Also empties the thread's error
 * queue, because the next TLS call would take an entry there for its own failure. */
bool openssl_error(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
