/* What `check` must know of a source's tables, beyond their columns, to foresee how they would fare on a target. The
 * definitions of thousands of tables would take too long to read one by one. */
#pragma once

#include "base/findings.h"
#include "postgres/client/database.h"
#include "proto/definition.pb-c.h"
#include "proto/plan.pb-c.h"

typedef struct {
    GPtrArray *tables;          /* of Pb__Table, as spokes get them */
    Pb__TableDefinition *types; /* the needs of all their columns' types, and the locale */
    GHashTable *generating;     /* from a Pb__Table with generated columns to a definition without indexes */
    char *constraints;          /* for source_summary_find_stricter() */
} SourceSummary;

/* `tables` are the source's. Outside a transaction. What cannot be read, for a lock or a right, is left out; a lock is
 * worth a warning at `place`. */
SourceSummary *source_summary_read(Database *database, const GPtrArray *tables, const char *place, GPtrArray *findings,
                                   GError **error);
void source_summary_free(SourceSummary *outline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceSummary, source_summary_free)

/* On a target: a row for each NOT NULL and unique index that the source lacks, with the table's label, what it is, and
 * the statement that drops it. Takes no locks. */
PGresult *source_summary_find_stricter(const SourceSummary *outline, Database *target, GError **error);
