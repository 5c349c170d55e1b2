/* Makes one rule out of a rule for each spoke. Constants that differ become vars. */
#pragma once

#include "import/translate/sql.h"

typedef struct {
    const char *name;
    const char **values; /* for each spoke, as YAML */
} ImportedVar;

typedef struct {
    Arena *arena;
    GPtrArray *spokes; /* their names */
    GPtrArray *vars;   /* of ImportedVar; the rules of several tables share one where they can */
    GHashTable *by_name;
} SpokeVars;

/* `rules` has one for each spoke, which is FALSE for a spoke that does not get the table. */
Sql shared_rule_make(SpokeVars *vars, const Sql *rules);
