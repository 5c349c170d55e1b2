/* Finds the target's sequence for each of the source's, and keeps everything but its value in step. */
#pragma once

#include "target/postgres/session/pg_target.h"

/* Of sequence_match.sql. */
enum {
    MATCH_LABEL, /* NULL if it is missing */
    MATCH_TYPE,
    MATCH_INCREMENT,
    MATCH_MINIMUM,
    MATCH_MAXIMUM,
    MATCH_START,
    MATCH_CYCLES,
    MATCH_MAY_SET,
    MATCH_MAY_ALTER,
    MATCH_IS_BEST,
    MATCH_IS_OURS,
    MATCH_SCHEMA,
    MATCH_NAME,
    MATCH_IS_IDENTITY, /* NULL if it has no owner */
    MATCH_HAS_SOURCES_OWNER,
    MATCH_OWNER_EXISTS,
    MATCH_SAME_NAME,
    MATCH_SAME_NAME_IS_OURS,
    MATCH_OWNER_IS_OURS
};

typedef enum {
    SEQUENCES_OF_TABLE, /* one table's; a sequence that it only uses may have an unknown owner */
    SEQUENCES_OF_SOURCE,
} SequenceScope;

/* Returns a row for each of `sequences`, in order. Creates a missing one if the configuration lists it, or if a spoke
 * created its table. One that a spoke created gets the source's type, options, name and owner. The site's own is only
 * widened. */
PGresult *sequence_match(Target *target, Pb__Sequence *const *sequences, size_t count, SequenceScope scope,
                         GError **error);
