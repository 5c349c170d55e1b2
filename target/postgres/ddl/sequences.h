/* Keeps a target's sequences from lagging behind the source's. */
#pragma once

#include "target/postgres/ddl/sequence_match.h"

/* Moves each forward within its bounds, and never back. If the user may not read and set one, this still succeeds, but
 * sets `*problem` unless that is NULL. */
MUST_CHECK bool sequences_advance(Target *target, Pb__Sequence *const *sequences, size_t count, SequenceScope scope,
                                  GError **problem, GError **error);
