/* What a parser knows of the feed's tables, and the versions that it has given out. */
#pragma once

#include "ingest/format/feed_event.h"
#include "ingest/format/json_node.h"

/* Ends a hint that names a setting of the feed. The records that are already written keep their form. */
#define THEN_WRITE_AGAIN ", and have it write the feed again from this record on"

typedef struct TableColumn TableColumn;

/* Appends PostgreSQL's text for `node`, which is not null. If it appends nothing, the node's own text is the value.
 * Returns NULL, or a static text for FeedColumn.problem. */
typedef const char *(*ValueReader)(const TableColumn *column, const JsonNode *node, GString *text);

/* Its strings are static, or come from table_versions_keep(). */
struct TableColumn {
    FeedColumn feed;
    Value member;     /* its name in a record */
    ValueReader read; /* NULL if a scalar's text is the value */
    int digits;       /* for `read`: how many come after the decimal point */
    bool is_lob;
    bool is_problem_of_value; /* `feed.problem` comes from a value, and ends with the next good one */
    Value null_replacement;   /* a value that may also stand for NULL; its kind is VALUE_NULL if there is none */
};

/* A table as the last record has left it. Whoever changes its columns sets `version` to NULL. */
typedef struct {
    char *schema;
    char *name;
    GArray *columns; /* of TableColumn */
    GArray *key;     /* of uint32_t */
    bool has_schema;
    GArray *declared; /* what known_table_declare() got last */
    const FeedTable *version;

    GString *oracle_name;
    char *catalog;
    GHashTable *members; /* from a member's name to its index, plus 1 */
    GPtrArray *versions;
} KnownTable;

typedef struct TableVersions TableVersions;

TableVersions *table_versions_new(void);
void table_versions_free(TableVersions *tables);
const FeedTable *table_versions_get(const TableVersions *tables, uint32_t id);

/* A terminated copy that lasts as long as `tables`. */
Value table_versions_keep(TableVersions *tables, Value text);
/* Sets `member`, and `feed.name` to the folded `name`. */
MUST_CHECK bool table_versions_name_column(TableVersions *tables, TableColumn *column, Value member, Value name,
                                           GError **error);

/* Adds the table if it is new. The names are Oracle's, and `catalog` may be empty. Fails if the folded name is another
 * table's too. */
KnownTable *table_versions_find(TableVersions *tables, Value catalog, Value schema, Value name, GError **error);
/* The version for the table as it is now. An equal one is used again. */
const FeedTable *table_versions_current(TableVersions *tables, KnownTable *table, GError **error);

/* Replaces the columns with a schema's list of TableColumn, or with none for NULL, and forgets the key. Does nothing if
 * it got the same list last time. */
MUST_CHECK bool known_table_declare(KnownTable *table, GArray *columns, bool has_schema, GError **error);
MUST_CHECK bool known_table_add_column(KnownTable *table, const TableColumn *column, GError **error);
/* The index of the column with that member name, or -1. It tries `expected` first. */
int known_table_find_column(const KnownTable *table, Value member, guint expected);
void known_table_set_key(KnownTable *table, const uint32_t *key, guint count);

static inline TableColumn *known_table_column(const KnownTable *table, guint index)
{
    return &g_array_index(table->columns, TableColumn, index);
}
