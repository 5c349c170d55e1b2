/* What all the sites get of one table. One entry of the configuration has to serve them all. */
#pragma once

#include "import/resolve/delivery.h"

typedef struct {
    const Delivery *shared; /* with the problem, or else the layout and the key; NULL if no site gets the table */
    Sql *rules;             /* for each site; FALSE if it does not get the table */
    GPtrArray *absent;      /* the names of those sites */
    PrmPolicy policy;       /* only where it is not the spokes' own */
    GPtrArray *selections;  /* all that the table passed */
    const char *summary;    /* equal for tables that can share an entry */
} TableOutcome;

/* Follows only the routes that are in the set `routes`. The result belongs to `arena`. */
TableOutcome outcome_find(Importer *importer, Arena *arena, const GPtrArray *sites, GHashTable *routes,
                          const PrmName *table);
