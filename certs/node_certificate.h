/* A node's own side of getting certificates from the hub. Its key never leaves its directory. All calls block.
 *
 * A certificate is checked as the hub will check it, before it takes the place of one that may still work. */
#pragma once

#include "certs/identity.h"

/* Makes a key beside the node's directory, or finds the one from an enrolment that broke off. Returns its public half.
 */
GBytes *node_certificate_begin_enrolment(const char *data_dir, const Identity *identity, GError **error);
/* Removes that key, once the hub has refused it. */
void node_certificate_abandon_enrolment(const char *data_dir, const Identity *identity);
/* Makes that key the node's. Both texts are PEM. */
MUST_CHECK bool node_certificate_finish_enrolment(const char *data_dir, const Identity *identity,
                                                  const char *certificate, const char *authorities, GError **error);

MUST_CHECK bool node_certificate_take_renewal(const char *data_dir, const Identity *identity, const char *certificate,
                                              GError **error);
