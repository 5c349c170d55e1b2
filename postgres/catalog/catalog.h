/* The source's tables that a configuration names, as its catalog describes them. Reading takes no locks. */
#pragma once

#include "postgres/catalog/description.h"
#include "postgres/catalog/row_identity.h"

/* What capture knows of a Pb__Leaf, but does not pass on. */
typedef struct {
    const Pb__Leaf *leaf;
    char *label;
    bool is_logged_table;
    char replica_identity;      /* pg_class.relreplident */
    GPtrArray *indexes;         /* of UniqueIndex */
    ReplicaIdentity logging;    /* that the table needs of it */
    uint32_t publication_entry; /* 0 unless all its changes are published */
    char *odd_column;           /* of a child: one that it does not generate as its table does; or NULL */
    bool refuses_full;          /* under REPLICA IDENTITY FULL, PostgreSQL would refuse its updates */
    char *rival;                /* and that for the sake of this publication; NULL if for a virtual column's */
    bool is_chunk;              /* of a hypertable, which hands its replica identity down */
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
    bool is_compressed;  /* it is a hypertable whose chunks may be */
    bool awaits_rows;    /* it is empty and unpublished, and stays so, lest create_hypertable() refuse it */
    size_t unique_count; /* of its unique and exclusion indexes of any kind */
    GArray *leaves;      /* of CatalogLeaf */
    GPtrArray *indexes;  /* of UniqueIndex; NULL unless it is a logged table that is not skipped */
    RowIdentity identity;
    GError *key_fault; /* why the declared key cannot be used, or NULL */
} CatalogTable;

/* It has no primary key, no NOT NULL unique index and no declared key. */
static inline bool table_is_not_unique(const CatalogTable *table)
{
    return table->identity.kind >= ROW_IDENTITY_NULLABLE_INDEX && table->key_fault == NULL;
}

/* The source's event trigger, for one publication. */
typedef struct {
    uint32_t key_oid; /* of trailhub.ddl_key; 0 unless the trigger is in place */
    bool has_entries; /* it watches those of the file */
    bool may_install;
    bool is_wanted; /* it is there or can be, and the file does not decline it */
} EventTriggerState;

MUST_CHECK bool catalog_read_event_trigger(Database *database, const Pb__Spec *spec, const char *publication,
                                           EventTriggerState *watch, GError **error);

typedef enum {
    CATALOG_FOR_CAPTURE, /* which goes on with any replica identity that suffices */
    CATALOG_FOR_PREPARE, /* which replaces one of its own choosing once the table has a better key */
} CatalogUse;

/* An array that owns its CatalogTables, in order of name, the skipped ones among them. They borrow from `spec`.
 * All is read in one snapshot: that of the connection's transaction, if it is in one. */
GPtrArray *catalog_read(Database *database, const Pb__Spec *spec, const char *publication, CatalogUse use,
                        GError **error);

/* Of columns.sql. */
enum {
    COLUMNS_NAME = 1,
    COLUMNS_ATTNUM,
    COLUMNS_TYPE_OID,
    COLUMNS_TYPMOD,
    COLUMNS_TYPE,
    COLUMNS_BASE_TYPE_OID,
    COLUMNS_COLLATION,
    COLUMNS_EQUAL,
    COLUMNS_ORDERED,
    COLUMNS_GENERATED,
    COLUMNS_LOGGED_NAME,
    COLUMNS_IS_ENUM,
    COLUMNS_VERSION,
    COLUMNS_BASE_TYPE,
    COLUMNS_BASE_TYPMOD,
    COLUMNS_NOT_NULL,
    COLUMNS_COUNT
};

/* Of column_enums.sql. */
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

/* Takes over `bare`, which has its OID, names and encoding, and completes it but for its layouts. No I/O. */
CatalogTable *catalog_table_from(Pb__Table *bare, const Pb__TableSpec *spec, const Description *description);
void catalog_table_free(CatalogTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CatalogTable, catalog_table_free)

/* The parts of that, for rows that do not describe a whole table. No I/O. */

/* From a row of columns.sql. Begun with 0 and continued for all columns, this gives the table's `attributes`. */
uint64_t catalog_hash_column_version(uint64_t hash, const Rows *rows, int row);
/* From a row of leaves.sql. It is fit if its changes are published, and can be taken for its table's. */
Pb__Leaf *catalog_leaf_from(const Rows *rows, int row);
bool catalog_leaf_is_fit(const Rows *rows, int row);
/* Sets the table's `files` from its leaves. */
void catalog_hash_files(Pb__Table *table);
/* From a row of column_enums.sql. `column` is NULL for one that rows do not carry. */
uint64_t catalog_hash_label(const Rows *rows, int row);
void catalog_add_label(Pb__Table *table, Pb__Column *column, const Rows *rows, int row);
