/* The foreign keys between a source's tables. */
#pragma once

#include "postgres/catalog/catalog_table.h"

typedef struct {
    char *name; /* as SQL spells it */
    const CatalogTable *child;
    const CatalogTable *parent;
    GArray *own; /* the child's attnums, as uint32_t */
    GArray *theirs;
} ForeignKey;

/* An array of the foreign keys between those CatalogTables, sorted by child. Of several equal keys, it has only one. */
GArray *foreign_keys_read(Database *database, const GPtrArray *tables, GError **error);
/* The names of the child's columns, for messages. */
char *foreign_key_columns(const ForeignKey *key);
