/* Takes tables out of a source's publication, and gives each the replica identity that `prepare` found, unless its
 * owner has chosen another since or another publication needs the present one. */
#pragma once

#include "capture/common/lock_retry.h"

typedef struct {
    Database *database;
    const char *source;
    const char *publication;
    bool keeps_publication;
    GArray *oids;
    GPtrArray *labels;
    GPtrArray *notes; /* for each: what the operator should know once its step is taken, or NULL */
} IdentityRestore;

/* Of no tables yet. Borrows its arguments. */
IdentityRestore identity_restore_new(Database *database, const char *source, const char *publication);
void identity_restore_clear(IdentityRestore *restore);

/* Finds the prepared relations that hold rows of `tables`, an array of TableName. With NULL it finds all, and counts on
 * the publication being dropped before their steps. The source must have prepare's records. A child that
 * has one of `entries`, the file's ConfigTables, holds no rows of its parent. */
MUST_CHECK bool identity_restore_find(IdentityRestore *restore, const GArray *tables, const GPtrArray *entries,
                                      GError **error);
/* The OIDs of some of those, as an array parameter. */
GString *identity_restore_oids(const IdentityRestore *restore, guint first, guint count);
/* Each step reads the catalog again to see what it has to do. Fills in the notes. */
MUST_CHECK bool identity_restore_run(const StepRunner *runner, IdentityRestore *restore, GError **error);
