/* Finds the target's sequence for each of the source's, and has it follow that in all but its value. */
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
    SEQUENCES_OF_TABLE, /* which do not tell whether another table owns one that this only draws from */
    SEQUENCES_OF_SOURCE,
} SequenceScope;

/* A row for each of `sequences`, in their order. Creates a missing one that is listed or that a created table is to
 * own, and gives one that a spoke has created the source's type, options, name and owner. A site's own is only widened.
 */
PGresult *sequence_match(Target *target, Pb__Sequence *const *sequences, size_t count, SequenceScope scope,
                         GError **error);
