#pragma once

#include "certs/certificate.h"

#include <criterion/criterion.h>

/* The path of a scratch data directory, which is removed with it. */
typedef char Scratch;
Scratch *scratch_new(void);
void scratch_free(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)

/* With certificates for the hub, the operator, capture hq and spoke eu. */
Scratch *scratch_new_issued(void);

/* `path` is below certs/, as in "hub/tls.crt". */
char *scratch_path(const Scratch *scratch, const char *path);
char *scratch_read(const Scratch *scratch, const char *path);
void scratch_write(const Scratch *scratch, const char *path, const char *text);
void scratch_remove(const Scratch *scratch, const char *path);
/* `leaf` is "ca" or a node's directory. */
Credential scratch_credential(const Scratch *scratch, const char *leaf);

void assert_error(const GError *error, ErrorCode code, const char *expected);
