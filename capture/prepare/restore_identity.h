/* Takes tables out of a source's publication, and gives each the replica identity that it had before `prepare`. A table
 * keeps its current one if its owner has chosen that since, or if another publication needs it. */
#pragma once

#include "capture/common/lock_retry.h"

typedef struct {
    Database *database;
    const char *source;
    const char *publication;
    bool keeps_publication;
    GArray *oids;
    GPtrArray *labels;
    GPtrArray *notes; /* for each table: what to tell the operator about its step, or NULL */
} IdentityRestore;

/* It has no tables yet. Borrows its arguments. */
IdentityRestore identity_restore_new(Database *database, const char *source, const char *publication);
void identity_restore_clear(IdentityRestore *restore);

/* Finds the prepared relations that hold rows of `tables`, an array of TableName. If that is NULL it finds all, and the
 * caller must drop the publication before the steps run. `entries` has the configuration's ConfigTables: a child with
 * an entry of its own is not part of its parent. The source must have the records of `prepare`. */
MUST_CHECK bool identity_restore_find(IdentityRestore *restore, const GArray *tables, const GPtrArray *entries,
                                      GError **error);
/* Their OIDs, as an array parameter. */
GString *identity_restore_oids(const IdentityRestore *restore, guint first, guint count);
/* Each step reads the catalog again to see what it has to do. Fills in the notes. */
MUST_CHECK bool identity_restore_run(const StepRunner *runner, IdentityRestore *restore, GError **error);
