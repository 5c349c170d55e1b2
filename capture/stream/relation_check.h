/* Keeps the plan's columns in step with the source's where the event trigger does not. Blocks, on the probe's
 * connection. */
#pragma once

#include "capture/ddl/current_plan.h"
#include "capture/stream/relations.h"

/* Called for each table whose columns have just changed in the current plan. */
typedef bool (*TableChanged)(void *context, uint32_t index, GError **error);

/* All borrowed. */
typedef struct {
    CatalogProbe *probe;
    CurrentPlan *current;
    Relations *relations;
    GHashTable *refused;  /* the OIDs of the tables whose rows cannot stay; empty it at each cut */
    TableChanged changed; /* must pass the new plan to `relations` */
    void *context;
} RelationCheck;

/* Like relations_find(), for a change of the transaction `xid`. If the relation has other columns than its table, this
 * changes the table, or else sets the relation's `mismatch`. */
Relation *relation_check_find(const RelationCheck *check, uint32_t oid, uint32_t xid, GError **error);
/* Before current_plan_take_cut(): changes the tables that have other columns in the cut, if their rows can stay. */
MUST_CHECK bool relation_check_cut(const RelationCheck *check, const Pb__Cut *cut, uint64_t read_lsn, GError **error);
