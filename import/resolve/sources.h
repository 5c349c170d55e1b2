/* Groups the routes by the Oracle database, or container, that they start at. */
#pragma once

#include "import/resolve/routes.h"

typedef struct {
    const char *name;
    const char *catalog;   /* "*" if the files name none */
    GPtrArray *extracts;   /* the processes that its routes start at */
    GHashTable *routes;    /* a set */
    GPtrArray *candidates; /* see candidates.h */
    GPtrArray *sequences;  /* their names, as SQL spells them */
    GPtrArray *entries;    /* for entries.h to fill in */
} ImportedSource;

/* Of ImportedSource. Also takes from each site the routes that would bring it nothing, unless that is all of them. */
GPtrArray *sources_find(Importer *importer, const GPtrArray *sites, GError **error);

/* The SEQUENCE statement that matches the name, or NULL. */
const PrmPattern *source_find_sequence(const ImportedSource *source, const PrmName *name);
