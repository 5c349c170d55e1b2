/* The names of files under the data directory. A node's three are those of a Kubernetes TLS secret. */
#pragma once

#define CERTS_DIRECTORY "certs"
#define AUTHORITY_DIRECTORY "ca"
#define ISSUED_DIRECTORY "issued"
#define REVOKED_DIRECTORY "revoked"
#define RENEWED_DIRECTORY "renewed"
#define TOKENS_DIRECTORY "tokens"
#define AUTHORITY_CERTIFICATE_FILE "ca.crt"
#define AUTHORITY_KEY_FILE "ca.key"
#define NODE_CERTIFICATE_FILE "tls.crt"
#define NODE_KEY_FILE "tls.key"
