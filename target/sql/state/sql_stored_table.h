/* One row of trailhub_tables. */
#pragma once

#include "proto/sql_layout.pb-c.h"
#include "target/sql/session/sql_target.h"

typedef struct {
    char *label;
    StoredTableState state; /* TABLE_UNKNOWN means that there is no row, and then its texts may be NULL */
    Pb__SqlLayout *layout;  /* or NULL */
    char *name_key;         /* the sql_name_key() of the layout's name; NULL likewise */
} SqlStoredTable;

/* One that has no row. */
SqlStoredTable *sql_stored_table_new(const char *label);
SqlStoredTable *sql_stored_table_copy(const SqlStoredTable *table);
void sql_stored_table_free(SqlStoredTable *table);
/* A copy of its `state`, for the result of read_tables(). */
StoredTableState *sql_stored_table_copy_state(const SqlStoredTable *table);
/* For one of its texts. `text` may be that text itself. */
void sql_stored_text_replace(char **field, const char *text);
/* Takes over `layout`, which may be NULL. */
void sql_stored_table_set_layout(SqlStoredTable *table, const Dialect *dialect, Pb__SqlLayout *layout);

/* An empty map from labels to SqlStoredTable. A key is the `label` of its value, so add with g_hash_table_replace(). */
GHashTable *sql_stored_tables_new(void);
/* Adds the row that has `label` to such a map, or all rows if it is NULL. */
MUST_CHECK bool sql_stored_tables_read(SqlTarget *target, const char *label, GHashTable *tables, GError **error);

/* Leaves the row alone if another source feeds the table. */
MUST_CHECK bool sql_stored_table_delete(SqlTarget *target, const char *label, GError **error);
/* Fails with ERROR_RETRY if another row has its label or its name. */
MUST_CHECK bool sql_stored_table_insert(SqlTarget *target, const SqlStoredTable *table, GError **error);
