/* What `check` needs to know of a source's tables, beyond their columns, to predict what will happen to them on a
 * target. Reading the whole definitions of thousands of tables would take too long. */
#pragma once

#include "postgres/definition/money.h"
#include "proto/definition.pb-c.h"
#include "proto/plan.pb-c.h"

typedef struct SourceSummary {
    GPtrArray *tables;                 /* of Pb__Table, as spokes get them */
    Pb__TableDefinition *types;        /* the objects that their columns' types need, and the locale */
    GHashTable *generated_definitions; /* from a Pb__Table with generated columns to a definition without indexes */
    char *constraints;                 /* for source_summary_find_stricter() */
    /* From a Pb__Table to a GPtrArray with a GStrv of columns for each unique index without expression or predicate
     * that is not deferrable. */
    GHashTable *unique_indexes;
    MoneyUse money;
} SourceSummary;

/* Call it outside a transaction, with the source's `tables`. What cannot be read because of a lock or a missing
 * privilege is left out. A lock gives a warning at `place`. */
SourceSummary *source_summary_read(Database *database, const GPtrArray *tables, const char *place, GPtrArray *findings,
                                   GError **error);
void source_summary_free(SourceSummary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceSummary, source_summary_free)

/* Queries a target for each NOT NULL and unique index that the source lacks. A row has the table's label, a
 * description, and the statement that drops it. Takes no locks. */
PGresult *source_summary_find_stricter(const SourceSummary *summary, Database *target, GError **error);
