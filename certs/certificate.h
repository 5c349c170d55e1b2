/* Makes keys and certificates, and reads a node's identity from a certificate. No I/O. */
#pragma once

#include "certs/identity.h"
#include "certs/openssl.h"
#include "certs/validity.h"

typedef struct {
    X509 *certificate;
    EVP_PKEY *key;
} Credential;

void credential_clear(Credential *credential);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Credential, credential_clear)

EVP_PKEY *key_make(GError **error);
/* Converts the public key to DER, and back. */
GBytes *key_encode(const EVP_PKEY *key);
EVP_PKEY *key_decode(const void *der, size_t length, GError **error);

/* Makes a new key and its certificate. The caller clears the credential, after a failure too. */
MUST_CHECK bool certificate_make_authority(Credential *authority, GError **error);
/* The certificate expires no later than the CA's. */
X509 *certificate_make_node(const Credential *authority, const Identity *identity, EVP_PKEY *key, Validity validity,
                            GError **error);

/* Only reads the name. It does not check that the certificate can be trusted. */
MUST_CHECK bool certificate_identity(const X509 *certificate, Identity *identity, GError **error);
Validity certificate_validity(const X509 *certificate);

/* A hash of a certificate's public key. A renewal does not change it. */
typedef struct {
    uint8_t bytes[SHA256_DIGEST_LENGTH];
} Pin;

Pin certificate_pin(const X509 *certificate);
