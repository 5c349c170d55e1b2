/* Without the source's catalog, the tables are known only from the statements. Each exact name is one candidate. Each
 * wildcard is another, which stands for all the tables that only it matches. */
#pragma once

#include "import/resolve/routes.h"

enum {
    CANDIDATES_MAX = 100000 /* the search ends when it has more */
};

/* Of PrmName, as the source calls them, in the order of the files. In a candidate that stands for a wildcard, a
 * character that no name has replaces each * and ?. So only wildcards match it. */
GPtrArray *candidates_find(Arena *arena, const GPtrArray *routes, const char *catalog);

/* The candidate with * for those characters. */
PrmName candidate_pattern(Arena *arena, const PrmName *candidate);
