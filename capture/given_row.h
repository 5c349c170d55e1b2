/* A row that the operator describes, with its values as the source would log them. Read-only. */
#pragma once

#include "postgres/catalog.h"
#include "proto/value.h"

typedef struct {
    char *column; /* unquoted and folded */
    char *text;   /* NULL for SQL's NULL */
} GivenValue;

typedef struct {
    const CatalogTable *table; /* borrowed */
    Value *values;             /* for each column; absent unless it was given or fetched */
    bool *is_fetched;
    GPtrArray *texts;
} GivenRow;

/* `given` is an array of GivenValue. Columns among `needed` that it lacks are read from the source, if it has the
 * table's key; else they are named in an ERROR_CONFIG. */
GivenRow *given_row_read(Database *database, const CatalogTable *table, const GArray *given, const uint32_t *needed,
                         size_t needed_count, GError **error);
void given_row_free(GivenRow *row);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GivenRow, given_row_free)
