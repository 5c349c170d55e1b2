/* Decides which entries a source's `tables` needs, and which tables must be left out. */
#pragma once

#include "import/resolve/shared_rule.h"
#include "import/resolve/sources.h"

typedef struct {
    const char *name;    /* as SQL spells it */
    const char *comment; /* where it comes from, or why it is left out */
    GPtrArray *lines;    /* its keys, as YAML; NULL if only the comment is printed */
} ImportedEntry;

/* Fills in the `entries` of each source, and the vars that they use. */
void entries_make(Importer *importer, const GPtrArray *sources, const GPtrArray *sites, SpokeVars *vars);
