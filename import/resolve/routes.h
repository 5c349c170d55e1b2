/* Works out through which Extract and which pump each Replicat gets its trail. */
#pragma once

#include "import/parse/process.h"

enum {
    ROUTE_MAX_STAGES = 6,
    ROUTES_MAX = 1000 /* for one Replicat */
};

/* From the stage that reads the source to a Replicat. */
typedef struct {
    const PrmStage *stages[ROUTE_MAX_STAGES];
    guint count;
} PrmRoute;

/* A Replicat, with each route that the files leave possible. It has at least one. */
typedef struct {
    const PrmProcess *replicat;
    GPtrArray *routes;
} PrmSite;

/* Of PrmSite. If there is no Replicat, one that takes all tables stands in. */
GPtrArray *sites_find(Importer *importer, const GPtrArray *processes, GError **error);
