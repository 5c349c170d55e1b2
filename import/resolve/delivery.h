/* Follows one table along a route: which rows and columns arrive, and under which name. */
#pragma once

#include "import/resolve/layout.h"
#include "import/resolve/routes.h"

typedef struct {
    GError *problem; /* if set, only `place` and `selections` are valid */
    PrmPlace place;  /* of the problem, or of the last statement */
    Sql rule;
    TableLayout layout;
    GPtrArray *key; /* or NULL */
    PrmPolicy policy;
    GPtrArray *selections; /* that it passed */
    bool is_mapped_by_name;
} Delivery;

/* NULL if no row of the table arrives. The result belongs to `arena`. */
Delivery *delivery_follow(Importer *importer, Arena *arena, const PrmRoute *route, const PrmName *table);

/* Sets the problem, unless there is one. */
void delivery_refuse(Arena *arena, Delivery *delivery, PrmObstacle obstacle);
