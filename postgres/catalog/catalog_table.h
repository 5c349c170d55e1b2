/* A source's table and its leaves, built from the rows of the catalog queries. No I/O. */
#pragma once

#include "postgres/catalog/description.h"
#include "postgres/catalog/row_identity.h"

/* What capture knows of a Pb__Leaf, but does not send to the hub. */
typedef struct {
    const Pb__Leaf *leaf;
    char *label;
    bool is_logged_table;
    char replica_identity;           /* pg_class.relreplident */
    GPtrArray *indexes;              /* of UniqueIndex */
    ReplicaIdentity wanted_identity; /* the one that it must have */
    uint32_t publication_entry;      /* 0 unless all its changes are published */
    char *mismatched_column;         /* a column that this child does not generate as its table does; or NULL */
    bool refuses_full;               /* under REPLICA IDENTITY FULL, PostgreSQL would refuse its updates */
    char *other_publication;         /* the publication that causes that; NULL if a virtual column does */
    bool is_chunk;                   /* it is a chunk of a hypertable, and inherits its replica identity */
} CatalogLeaf;

static inline bool leaf_is_prepared(const CatalogLeaf *leaf)
{
    return leaf->publication_entry != 0 && leaf->wanted_identity.is_in_place;
}

typedef struct {
    const Pb__TableSpec *spec;
    Pb__Table *table; /* its hashes, its problem and its count of rewrites are not set */
    uint32_t oid;     /* 0 if the entry matches nothing */
    bool is_logged_table;
    bool is_partition;
    bool has_virtual_column;
    bool is_compressed;     /* it is a hypertable whose chunks may be compressed */
    bool stays_unpublished; /* it stays unpublished while it is empty, or create_hypertable() would refuse it */
    size_t unique_count;    /* of its unique and exclusion indexes of any kind */
    GArray *leaves;         /* of CatalogLeaf */
    GPtrArray *indexes;     /* of UniqueIndex; NULL unless it is a logged table that is not skipped */
    RowIdentity identity;
    GError *key_error; /* why the declared key cannot be used, or NULL */
} CatalogTable;

/* It has no primary key, no NOT NULL unique index and no declared key. */
static inline bool table_is_not_unique(const CatalogTable *table)
{
    return table->identity.kind >= ROW_IDENTITY_NULLABLE_INDEX && table->key_error == NULL;
}

/* The columns of leaves.sql. */
enum {
    LEAF_OID = 1,
    LEAF_SCHEMA,
    LEAF_NAME,
    LEAF_LABEL,
    LEAF_IS_LOGGED,
    LEAF_FILE,
    LEAF_IDENTITY,
    LEAF_ENTRY,
    LEAF_VERSIONS,
    LEAF_BOUNDS,
    LEAF_MISMATCHED_COLUMN
};

/* The columns of column_enums.sql. */
enum {
    ENUM_ATTNUM = 1,
    ENUM_IS_SCALAR,
    ENUM_OID,
    ENUM_SCHEMA,
    ENUM_NAME,
    ENUM_TYPE,
    ENUM_LABEL,
    ENUM_LOGGED_LABEL,
    ENUM_LABEL_OID,
    ENUM_VERSION
};

/* Changes whenever the label's row in the catalog does. */
static inline uint64_t label_version(int64_t oid, int64_t xmin)
{
    return (uint64_t)oid << 32 | (uint64_t)xmin;
}

/* Takes over `bare`, which has its OID, names and encoding. */
CatalogTable *catalog_table_new(Pb__Table *bare, const Pb__TableSpec *spec);
void catalog_table_free(CatalogTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CatalogTable, catalog_table_free)

/* Adds the description to the CatalogTables in `by_oid`. Does not choose their identities. */
void catalog_tables_describe(GHashTable *by_oid, const Description *description);

/* --- For rows that do not describe a whole table */

/* Adds the version of a column's catalog row to `hash`. Starting from 0, all columns give the table's `attributes`. */
uint64_t catalog_hash_column_version(uint64_t hash, const char *version);
/* For a row of leaves.sql. A leaf is fit if its changes are published, and its rows can be sent as its table's. */
Pb__Leaf *catalog_leaf_from(const Rows *rows, int row);
bool catalog_leaf_is_fit(const Rows *rows, int row);
/* Sets the table's `files` from its leaves. */
void catalog_hash_files(Pb__Table *table);
/* For a row of column_enums.sql. `column` is NULL for a column that rows do not carry. */
uint64_t catalog_hash_label(const Rows *rows, int row);
void catalog_add_label(Pb__Table *table, Pb__Column *column, const Rows *rows, int row);
