/* A source's table as the target has it: columns are matched by name. */
#pragma once

#include "postgres/database.h"
#include "proto/plan.pb-c.h"

typedef struct {
    char *name;       /* quoted */
    char *loose_type; /* under any domain and without a modifier: a cast to it never cuts a value short */
    char *exact_type; /* under any domain, with its modifier */
    char *equality;   /* the key index's operator; NULL outside that index */
    bool is_domain;
    bool has_array_type;
    bool is_generated;
    bool is_integer;
    bool is_cheap_to_compare; /* by a hashable = that holds wherever the text is equal */
} TargetColumn;

typedef struct {
    const Pb__Table *table;
    char *name;            /* quoted */
    const char *only;      /* "ONLY ", or "" for a partitioned table */
    TargetColumn *columns; /* for each of the source's */
    GArray *written;       /* indexes of the columns that the target does not generate */
    GArray *identity;      /* indexes of the columns that find a row: the key, or all */
    bool has_key_index;
    bool keeps_order;   /* it has triggers that fire for replicas, and would see a collapsed batch */
    bool is_referenced; /* by a foreign key */
} Target;

/* Leaves `*target` NULL if there is no such table. Fails with ERROR_PROBLEM if it could not hold the source's rows
 * exactly. The result borrows `table`. */
MUST_CHECK bool target_describe(Database *database, const Pb__Table *table, Target **target, GError **error);
void target_free(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_free)

static inline uint32_t index_at(const GArray *indexes, guint i)
{
    return g_array_index(indexes, uint32_t, i);
}
