/* Who a certificate says its holder is: the subject's OU is the role, and its CN the name. */
#pragma once

#include "base/error.h"

typedef enum {
    ROLE_HUB,
    ROLE_CAPTURE,
    ROLE_SPOKE,
    ROLE_OPERATOR,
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
/* "hub", "capture", "spoke" or "operator". */
const char *role_name(Role role);
/* The directory with this identity's tls.crt, tls.key and ca.crt: certs/hub, certs/operator, certs/capture-NAME or
 * certs/spoke-NAME under `data_dir`. */
char *identity_directory(const char *data_dir, const Identity *identity);
