/* Certificates and keys in PEM files. Reading fails with ERROR_RETRY if the file is not there, and otherwise with
 * ERROR_PROBLEM. Writing uses file_replace(). */
#pragma once

#include "certs/openssl.h"

/* All the certificates in the file, in order. There is at least one. */
Certificates *pem_read_certificates(const char *directory, const char *file, GError **error);
/* The first of them. */
X509 *pem_read_certificate(const char *directory, const char *file, GError **error);
/* Fails unless the key belongs to `certificate`. If that is NULL, the key must be of the type that key_make() makes.
 * Never asks for a passphrase. */
EVP_PKEY *pem_read_key(const char *directory, const char *file, const X509 *certificate, GError **error);

/* A certificate as text, and back. */
char *pem_format_certificate(const X509 *certificate);
X509 *pem_parse_certificate(const char *text, GError **error);

MUST_CHECK bool pem_write_certificate(const char *directory, const char *file, const X509 *certificate, GError **error);
MUST_CHECK bool pem_write_key(const char *directory, const char *file, const EVP_PKEY *key, GError **error);
