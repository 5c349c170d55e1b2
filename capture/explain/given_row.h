/* The row that the operator gives to `explain`, with its values as the source would log them. Read-only. */
#pragma once

#include "postgres/catalog/catalog.h"
#include "proto/value.h"

typedef struct {
    char *column; /* unquoted and folded */
    char *text;   /* NULL for SQL's NULL */
} GivenValue;

typedef struct {
    const CatalogTable *table; /* borrowed */
    Value *values;             /* for each column; absent unless it was given or fetched */
    bool *is_fetched;

    /* By which the spokes are searched: the key if it was given, or else each given column that the spokes get. */
    GArray *sought;       /* indexes of columns */
    Value *sought_values; /* for each column; a key is as the source stores it, if the source has the row */
    bool is_sought_by_key;
    bool is_absent; /* the source has no row with that key */

    GPtrArray *texts;
} GivenRow;

/* `given` is an array of GivenValue, and `needed` one of column indexes. If it lacks some of the `needed` columns but
 * has the table's key, they are read from the source. Without the key, an ERROR_CONFIG names them. */
GivenRow *given_row_read(Database *database, const CatalogTable *table, const GArray *given, const GArray *needed,
                         GError **error);
void given_row_free(GivenRow *row);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GivenRow, given_row_free)

/* Appends a select list of the columns with those indexes, and then the FROM clause. Read the values with
 * result_bytes(). */
void given_row_append_select(GString *sql, const Pb__Table *table, const GArray *columns);

/* Sets those columns of `values` from one row of that query's result. Adds their texts to `texts`, which owns them. */
void given_row_take_result(Value *values, const GArray *columns, const PGresult *result, int row, GPtrArray *texts);
/* A value for each column of the table, all absent. */
Value *given_row_new_values(const Pb__Table *table);
