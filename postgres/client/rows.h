/* Rows of text values, from a query or from an event of the event trigger. A value that is NULL, or that a row lacks,
 * reads as empty. */
#pragma once

#include "postgres/client/database.h"

typedef struct Rows Rows;

Rows *rows_new(void);
/* Takes over `result`, and gives NULL for NULL. */
Rows *rows_from_result(PGresult *result);
/* Takes NULL too. */
void rows_free(Rows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rows, rows_free)

/* Runs the query. Blocks. */
MUST_CHECK static inline bool rows_query(Database *database, const char *sql, const char *const *parameters,
                                         Rows **rows, GError **error)
{
    *rows = rows_from_result(database_query(database, sql, parameters, error));
    return *rows != NULL;
}

void rows_begin_row(Rows *rows);
/* These add to the last row: one value, which may be NULL, or all those in PostgreSQL's text for a record. */
void rows_add_value(Rows *rows, const char *text);
void rows_add_record(Rows *rows, const char *record);

/* 0 for NULL. */
int rows_count(const Rows *rows);
bool rows_is_null(const Rows *rows, int row, int column);
/* Borrowed. */
char *rows_text(const Rows *rows, int row, int column);

static inline bool rows_bool(const Rows *rows, int row, int column)
{
    return rows_text(rows, row, column)[0] == 't';
}

static inline int64_t rows_integer(const Rows *rows, int row, int column)
{
    return g_ascii_strtoll(rows_text(rows, row, column), NULL, 10);
}

static inline char *rows_copy(const Rows *rows, int row, int column)
{
    return g_strdup(rows_text(rows, row, column));
}

/* The entry of a hash table whose keys are OIDs, for the OID in that place. */
static inline void *rows_look_up(GHashTable *by_oid, const Rows *rows, int row, int column)
{
    return g_hash_table_lookup(by_oid, GUINT_TO_POINTER((uint32_t)rows_integer(rows, row, column)));
}
