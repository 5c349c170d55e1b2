/* Decides what a load does about each type, collation and extension that a table needs. A load runs these steps
 * (type_sync.h), and `trailhub check` reports those that would fail (check/check_types.h). */
#pragma once

#include "postgres/client/database.h"
#include "proto/definition.pb-c.h"

typedef enum {
    TYPES_CREATE_MISSING, /* for a table that is created, or whose columns get other types */
    TYPES_COMPARE_USED,   /* for any other: only the types that the target's table uses count */
} TypeScope;

typedef struct {
    TypeScope scope;
    bool halts;              /* the spoke has `ddl: stop` */
    uint32_t foreign_locale; /* the LocaleUse bits for which the target may give other results than the source */
} TypePlanner;

typedef enum {
    TYPE_STEP_SKIP,
    TYPE_STEP_CREATE,
    TYPE_STEP_CANNOT_CREATE,
    TYPE_STEP_USE_EXTENSION, /* which may be in another schema than on the source */
    TYPE_STEP_USE_COLLATION,
    TYPE_STEP_USE_TYPE,
    TYPE_STEP_MISMATCH, /* as it is now, the target's type cannot hold the source's values exactly */
} TypeAction;

typedef struct {
    TypeAction action;
    bool may_update; /* a load first tries type_update.h on the target's type, and then plans again */
} TypeStep;

/* Sets `foreign_locale`. The source's locale is NULL if nothing depends on it. */
MUST_CHECK bool type_plan_read_locale(TypePlanner *planner, Database *target, const Pb__Locale *source, GError **error);
/* `own` is the target's object with the name of `wanted`, or NULL. Sets `*obstacle`, with a hint, for
 * TYPE_STEP_CANNOT_CREATE and TYPE_STEP_MISMATCH. No I/O. */
TypeStep type_plan_step(const TypePlanner *planner, const Pb__Need *wanted, const Pb__Need *own, GError **obstacle);
