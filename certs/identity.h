/* Who a certificate says its holder is: the subject's OU is the role, and its CN the name. */
#pragma once

#include "base/error.h"

typedef enum {
    ROLE_HUB,
    ROLE_CAPTURE,
    ROLE_SPOKE,
    ROLE_INGEST,
    ROLE_OPERATOR,
    ROLE_GUEST, /* has no certificate, and may only enrol */
} Role;

enum {
    IDENTITY_NAME_BYTES = 64
};

typedef struct {
    Role role;
    char name[IDENTITY_NAME_BYTES]; /* the hub's is "hub", and the operator's "operator" */
} Identity;

/* `name` is ignored for the hub and the operator. */
Identity identity_of(Role role, const char *name);
/* "hub", "capture", "spoke", "ingest" or "operator". */
const char *role_name(Role role);
/* Whether there can be many nodes of that role, each with its own name. */
bool role_has_many(Role role);
/* False, and `*role` is left alone, unless `word` names such a role. */
MUST_CHECK bool role_parse_agent(const char *word, Role *role);
/* Parses words such as "spoke" and "eu". For the hub and the operator, `name` must be NULL or equal to `role`. */
MUST_CHECK bool identity_parse(const char *role, const char *name, Identity *identity);
bool identity_equal(const Identity *left, const Identity *right);

/* As in a sentence or a command: "hub", "operator", or an agent such as "spoke NAME". */
char *identity_words(const Identity *identity);
/* For a file's name: the same, with a dash in place of the space. */
char *identity_label(const Identity *identity);
MUST_CHECK bool identity_parse_label(const char *label, Identity *identity);
/* The directory with this identity's tls.crt, tls.key and ca.crt: certs/LABEL under `data_dir`. */
char *identity_directory(const char *data_dir, const Identity *identity);
