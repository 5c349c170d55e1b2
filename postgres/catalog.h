/* The source's tables that a configuration names, as its catalog describes them. Reading takes no locks. */
#pragma once

#include "postgres/database.h"
#include "postgres/row_identity.h"

/* What capture knows of a Pb__Leaf, but does not pass on. */
typedef struct {
    const Pb__Leaf *leaf;
    char *label;
    bool is_logged_table;
    char replica_identity;      /* pg_class.relreplident */
    GPtrArray *indexes;         /* of UniqueIndex */
    Logging logging;            /* that the table needs of it */
    uint32_t publication_entry; /* 0 unless all its changes are published */
    uint64_t versions;          /* of its place among the partitions, and of the publication */
} CatalogLeaf;

static inline bool leaf_is_prepared(const CatalogLeaf *leaf)
{
    return leaf->publication_entry != 0 && leaf->logging.is_in_place;
}

typedef struct {
    const Pb__TableSpec *spec;
    Pb__Table *table; /* without the shape, the lineage, the problem and the count of rewrites */
    uint32_t oid;     /* 0 if the entry names nothing */
    bool is_logged_table;
    bool is_partition;
    bool has_virtual_column;
    GArray *leaves;     /* of CatalogLeaf */
    GPtrArray *indexes; /* of UniqueIndex; NULL unless it is a logged table that is not skipped */
    RowIdentity identity;
    GError *key_fault; /* why the declared key cannot be used, or NULL */
} CatalogTable;

/* It has no primary key, no NOT NULL unique index and no declared key. */
static inline bool table_is_not_unique(const CatalogTable *table)
{
    return table->identity.kind >= ROW_IDENTITY_NULLABLE_INDEX && table->key_fault == NULL;
}

typedef enum {
    CATALOG_FOR_CAPTURE, /* which goes on with any replica identity that suffices */
    CATALOG_FOR_PREPARE, /* which replaces one of its own choosing once the table has a better key */
} CatalogUse;

/* An array that owns its CatalogTables, in order of name, the skipped ones among them. They borrow from `spec`.
 * All is read in one snapshot: that of the connection's transaction, if it is in one. */
GPtrArray *catalog_read(Database *database, const Pb__Spec *spec, const char *publication, CatalogUse use,
                        GError **error);
