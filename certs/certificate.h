/* What our certificates say: making them, and reading an identity back. No I/O. */
#pragma once

#include "certs/identity.h"
#include "certs/openssl.h"

typedef struct {
    X509 *certificate;
    EVP_PKEY *key;
} Credential;

void credential_clear(Credential *credential);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Credential, credential_clear)

/* Each makes a new key and its certificate. The caller clears the credential, after a failure too. */
MUST_CHECK bool certificate_make_authority(Credential *authority, GError **error);
MUST_CHECK bool certificate_make_node(const Credential *authority, const Identity *identity, Credential *node,
                                      GError **error);

/* Says whom the certificate names, not whether to believe it. */
MUST_CHECK bool certificate_identity(const X509 *certificate, Identity *identity, GError **error);
