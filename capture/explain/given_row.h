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
    GPtrArray *texts;
} GivenRow;

/* `given` is an array of GivenValue. If it lacks some of the `needed` columns but has the table's key, they are read
 * from the source. Without the key, an ERROR_CONFIG names them. */
GivenRow *given_row_read(Database *database, const CatalogTable *table, const GArray *given, const uint32_t *needed,
                         size_t needed_count, GError **error);
void given_row_free(GivenRow *row);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GivenRow, given_row_free)

/* Appends a select list of the columns with those indexes, and then the FROM clause. Read the values with
 * result_bytes(). */
void given_row_append_select(GString *sql, const Pb__Table *table, const GArray *columns);

/* Borrows `text`, which is NULL for SQL's. */
static inline Value given_value(const char *text)
{
    return text != NULL ? (Value){text, (uint32_t)strlen(text), VALUE_TEXT} : (Value){.kind = VALUE_NULL};
}
