/* Keeps a target's sequences in step with the source's. A missing one is created if the configuration lists it, or if a
 * spoke created its table. One that a spoke created gets the source's type, options, name and owner. The site's own is
 * only widened and advanced. */
#pragma once

#include "target/postgres/session/pg_target.h"

typedef enum {
    SEQUENCES_OF_TABLE, /* one table's; a sequence that it only uses may have an unknown owner */
    SEQUENCES_OF_SOURCE,
} SequenceScope;

/* Moves each forward within its bounds, and never back. If the user may not read and set one, this still succeeds, but
 * sets `*problem` unless that is NULL. */
MUST_CHECK bool sequences_advance(Target *target, Pb__Sequence *const *sequences, size_t count, SequenceScope scope,
                                  GError **problem, GError **error);
