/* Keeps a target's sequences from lagging behind the source's. */
#pragma once

#include "target/postgres/ddl/sequence_match.h"

/* Moves each forward, as far as its bounds allow, and never back. One that the user may not read and set is no failure,
 * but sets `*problem`, unless that is NULL. */
MUST_CHECK bool sequences_advance(Target *target, Pb__Sequence *const *sequences, size_t count, SequenceScope scope,
                                  GError **problem, GError **error);
