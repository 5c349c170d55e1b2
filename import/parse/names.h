/* The names of tables and columns in a parameter file. They are kept as PostgreSQL has them: see oracle_name_fold(). */
#pragma once

#include "import/text/tokens.h"

/* In a statement, each part may have the wildcards * and ?. A part that is not written is "*". */
typedef struct {
    const char *catalog; /* Oracle's container */
    const char *schema;
    const char *table;
} PrmName;

/* Reads one, two or three parts. `catalog` is for a name without one. */
MUST_CHECK bool prm_name_take(Arena *arena, const PrmToken **at, const char *catalog, PrmName *name, GError **error);
/* Reads one part. Returns NULL if there is none. */
const char *prm_part_take(Arena *arena, const PrmToken **at);
/* The same without wildcards. */
const char *prm_column_take(Arena *arena, const PrmToken **at);

bool prm_part_is_exact(const char *part);
bool prm_part_matches(const char *pattern, const char *part);
/* Whether it has no wildcard in its schema or its table. */
bool prm_name_is_exact(const PrmName *name);
/* A `name` whose catalog is "*" is in every catalog. */
bool prm_name_matches(const PrmName *pattern, const PrmName *name);
/* False only if no table matches both. */
bool prm_names_may_overlap(const PrmName *one, const PrmName *other);
/* What `name` is called after TARGET, where each * stands for the whole part. */
PrmName prm_name_rename(Arena *arena, const PrmName *name, const PrmName *target);
/* Fails unless a configuration can have the name. */
MUST_CHECK bool prm_name_check(const PrmName *name, GError **error);
/* "schema.table", with the quotes that SQL needs. */
const char *prm_name_spelling(Arena *arena, const PrmName *name);
const char *prm_column_spelling(Arena *arena, const char *column);
