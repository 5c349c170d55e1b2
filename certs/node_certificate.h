/* How a node gets its certificate from the hub, at enrolment and at renewal. The node's private key never leaves its
 * directory. All calls block.
 *
 * A new certificate is checked as the hub will check it, before it replaces one that may still work. */
#pragma once

#include "certs/identity.h"

/* Makes a key in a temporary directory, or finds the key of an interrupted enrolment. Returns the public key. */
GBytes *node_certificate_begin_enrolment(const char *data_dir, const Identity *identity, GError **error);
/* Removes that key, once the hub has refused it. */
void node_certificate_abandon_enrolment(const char *data_dir, const Identity *identity);
/* Installs that key with its certificate. Both texts are PEM. */
MUST_CHECK bool node_certificate_finish_enrolment(const char *data_dir, const Identity *identity,
                                                  const char *certificate, const char *authorities, GError **error);

MUST_CHECK bool node_certificate_take_renewal(const char *data_dir, const Identity *identity, const char *certificate,
                                              GError **error);
