#include "postgres/catalog/catalog_table.h"

#include "plan/table.h"
#include "postgres/client/quote.h"
#include "proto/message.h"

#include <xxhash.h>

/* The columns of columns.sql. */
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
    COLUMNS_NOT_NULL
};

static void index_free(void *data)
{
    UniqueIndex *index = data;

    g_free(index->name);
    g_ptr_array_unref(index->columns);
    g_free(index);
}

static void leaf_clear(void *data)
{
    CatalogLeaf *leaf = data;

    g_free(leaf->label);
    g_free(leaf->mismatched_column);
    g_free(leaf->other_publication);
    g_ptr_array_unref(leaf->indexes);
}

void catalog_table_free(CatalogTable *table)
{
    g_array_unref(table->leaves);
    g_clear_pointer(&table->indexes, g_ptr_array_unref);
    g_clear_error(&table->key_error);
    message_free(table->table);
    g_free(table);
}

static uint64_t hash_value(uint64_t seed, const Rows *rows, int row, int column)
{
    const char *text = rows_text(rows, row, column);

    return XXH3_64bits_withSeed(text, strlen(text), seed);
}

uint64_t catalog_hash_column_version(uint64_t hash, const char *version)
{
    return XXH3_64bits_withSeed(version, strlen(version), hash);
}

CatalogTable *catalog_table_new(Pb__Table *bare, const Pb__TableSpec *spec)
{
    CatalogTable *table = g_new(CatalogTable, 1);

    *table = (CatalogTable){spec, bare, bare->oid, .leaves = g_array_new(FALSE, FALSE, sizeof(CatalogLeaf)),
                            .identity.kind = ROW_IDENTITY_ALL_COLUMNS};
    g_array_set_clear_func(table->leaves, leaf_clear);
    bare->routing->where = g_strdup(spec->where);
    bare->routing->otherwise = g_strdup(spec->otherwise);
    for (size_t i = 0; i < spec->n_map; i++) {
        MESSAGE_APPEND(bare, map, (Pb__MappedColumn *)message_copy(spec->map[i]));
    }
    return table;
}

/* Adds the columns up to `attnum` that the table does not have yet, as dropped. */
static void add_dropped_columns(Pb__SourceState *state, int64_t attnum)
{
    while ((int64_t)state->n_column_versions < MIN(attnum, MAX_COLUMNS)) {
        MESSAGE_APPEND(state, column_versions, 0);
    }
}

static void read_column(const Rows *rows, int row, bool sends_generated, CatalogTable *owner)
{
    const char generated = rows_text(rows, row, COLUMNS_GENERATED)[0];
    Pb__Table *table = owner->table;

    table->on_source->attributes =
        catalog_hash_column_version(table->on_source->attributes, rows_text(rows, row, COLUMNS_VERSION));
    add_dropped_columns(table->on_source, rows_integer(rows, row, COLUMNS_ATTNUM) - 1);
    MESSAGE_APPEND(table->on_source, column_versions, (uint32_t)rows_integer(rows, row, COLUMNS_VERSION));
    table->structure = hash_value(table->structure, rows, row, COLUMNS_VERSION);
    /* A type may be renamed, or swap its name with another. */
    table->structure = hash_value(table->structure, rows, row, COLUMNS_TYPE);
    table->structure = hash_value(table->structure, rows, row, COLUMNS_BASE_TYPE);
    owner->has_virtual_column = owner->has_virtual_column || generated == 'v';
    if (generated == 'v' || (generated == 's' && !sends_generated)) {
        MESSAGE_APPEND(table, unsent, rows_copy(rows, row, COLUMNS_NAME));
        MESSAGE_APPEND(table->on_source, unsent_numbers, (uint32_t)rows_integer(rows, row, COLUMNS_ATTNUM));
        if (generated == 's') {
            MESSAGE_APPEND(table->on_source, unsent_logged_names,
                           bytea_to_string(rows_text(rows, row, COLUMNS_LOGGED_NAME)));
        }
        return;
    }
    Pb__Column *column = MESSAGE_NEW(column);
    column->name = rows_copy(rows, row, COLUMNS_NAME);
    column->attnum = (uint32_t)rows_integer(rows, row, COLUMNS_ATTNUM);
    column->type_oid = (uint32_t)rows_integer(rows, row, COLUMNS_TYPE_OID);
    column->typmod = (int32_t)rows_integer(rows, row, COLUMNS_TYPMOD);
    column->type = rows_copy(rows, row, COLUMNS_TYPE);
    column->base_type_oid = (uint32_t)rows_integer(rows, row, COLUMNS_BASE_TYPE_OID);
    column->base_type = rows_copy(rows, row, COLUMNS_BASE_TYPE);
    column->base_typmod = (int32_t)rows_integer(rows, row, COLUMNS_BASE_TYPMOD);
    column->collation = rows_copy(rows, row, COLUMNS_COLLATION);
    column->equal_by_bytes = rows_bool(rows, row, COLUMNS_EQUAL);
    column->ordered_by_bytes = rows_bool(rows, row, COLUMNS_ORDERED);
    column->is_generated = generated != '\0';
    column->logged_name = bytea_to_string(rows_text(rows, row, COLUMNS_LOGGED_NAME));
    column->is_enum = rows_bool(rows, row, COLUMNS_IS_ENUM);
    column->not_null = rows_bool(rows, row, COLUMNS_NOT_NULL);
    MESSAGE_APPEND(table, columns, column);
}

static GPtrArray *indexes_of(GHashTable *indexes, uint32_t relation)
{
    GPtrArray *found = g_hash_table_lookup(indexes, GUINT_TO_POINTER(relation));

    if (found == NULL) {
        found = g_ptr_array_new_with_free_func(index_free);
        g_hash_table_insert(indexes, GUINT_TO_POINTER(relation), found);
    }
    return found;
}

Pb__Leaf *catalog_leaf_from(const Rows *rows, int row)
{
    Pb__Leaf *leaf = MESSAGE_NEW(leaf);

    leaf->oid = (uint32_t)rows_integer(rows, row, LEAF_OID);
    leaf->schema = rows_copy(rows, row, LEAF_SCHEMA);
    leaf->name = rows_copy(rows, row, LEAF_NAME);
    leaf->file = (uint32_t)rows_integer(rows, row, LEAF_FILE);
    leaf->history = hash_value(hash_value(0, rows, row, LEAF_ENTRY), rows, row, LEAF_VERSIONS);
    leaf->bounds = rows_copy(rows, row, LEAF_BOUNDS);
    return leaf;
}

bool catalog_leaf_is_fit(const Rows *rows, int row)
{
    return rows_bool(rows, row, LEAF_IS_LOGGED) && !rows_is_null(rows, row, LEAF_ENTRY) &&
           rows_is_null(rows, row, LEAF_MISMATCHED_COLUMN);
}

static void hash_file(Pb__Table *table, const Pb__Leaf *leaf)
{
    const Bigint file = bigint(leaf->file);

    table->on_source->files = XXH3_64bits_withSeed(file.text, strlen(file.text), table->on_source->files);
}

void catalog_hash_files(Pb__Table *table)
{
    table->on_source->files = 0;
    for (size_t i = 0; i < table->on_source->n_leaves; i++) {
        hash_file(table, table->on_source->leaves[i]);
    }
}

static void read_leaf(const Rows *rows, int row, GHashTable *indexes, CatalogTable *owner)
{
    Pb__Leaf *leaf = catalog_leaf_from(rows, row);

    MESSAGE_APPEND(owner->table->on_source, leaves, leaf);
    hash_file(owner->table, leaf);

    const CatalogLeaf facts = {
        .leaf = leaf,
        .label = rows_copy(rows, row, LEAF_LABEL),
        .is_logged_table = rows_bool(rows, row, LEAF_IS_LOGGED),
        .replica_identity = rows_text(rows, row, LEAF_IDENTITY)[0],
        .indexes = g_ptr_array_ref(indexes_of(indexes, leaf->oid)),
        .publication_entry = (uint32_t)rows_integer(rows, row, LEAF_ENTRY),
        .mismatched_column =
            rows_is_null(rows, row, LEAF_MISMATCHED_COLUMN) ? NULL : rows_copy(rows, row, LEAF_MISMATCHED_COLUMN),
        .refuses_full = owner->has_virtual_column,
    };
    g_array_append_val(owner->leaves, facts);
}

static void read_structure(const Rows *rows, int row, CatalogTable *owner)
{
    enum {
        INDEXES = 1,
        VERSIONS,
        UNIQUE_COUNT,
        GUARDED,
        HIGHEST_ATTNUM
    };
    Pb__Table *table = owner->table;

    add_dropped_columns(table->on_source, rows_integer(rows, row, HIGHEST_ATTNUM));
    owner->unique_count = (size_t)rows_integer(rows, row, UNIQUE_COUNT);
    for (char *attnums = rows_text(rows, row, GUARDED); *attnums != '\0';) {
        MESSAGE_APPEND(table->routing, guarded, (uint32_t)g_ascii_strtoull(attnums, &attnums, 10));
    }

    for (char *oids = rows_text(rows, row, INDEXES); *oids != '\0';) {
        MESSAGE_APPEND(table, indexes, (uint32_t)g_ascii_strtoull(oids, &oids, 10));
    }
    table->structure = hash_value(table->structure, rows, row, VERSIONS);
}

/* Fills the arrays of `indexes`, which has one for each relation. */
static void read_indexes(const Rows *rows, GHashTable *indexes)
{
    enum {
        RELATION,
        IS_FIRST,
        NAME,
        IS_PRIMARY,
        IS_REPLICA_IDENTITY,
        COLUMN,
        IS_NOT_NULL
    };

    for (int row = 0; row < rows_count(rows); row++) {
        GPtrArray *own = indexes_of(indexes, (uint32_t)rows_integer(rows, row, RELATION));
        if (rows_bool(rows, row, IS_FIRST)) {
            const UniqueIndex index = {rows_copy(rows, row, NAME), g_ptr_array_new_with_free_func(g_free),
                                       rows_bool(rows, row, IS_PRIMARY), rows_bool(rows, row, IS_REPLICA_IDENTITY),
                                       .is_not_null = true};
            g_ptr_array_add(own, g_memdup2(&index, sizeof index));
        }
        UniqueIndex *index = own->pdata[own->len - 1];
        g_ptr_array_add(index->columns, rows_copy(rows, row, COLUMN));
        index->is_not_null = index->is_not_null && rows_bool(rows, row, IS_NOT_NULL);
    }
}

uint64_t catalog_hash_label(const Rows *rows, int row)
{
    return hash_value((uint64_t)rows_integer(rows, row, ENUM_LABEL_OID), rows, row, ENUM_LOGGED_LABEL);
}

void catalog_add_label(Pb__Table *table, Pb__Column *column, const Rows *rows, int row)
{
    const uint64_t hash = catalog_hash_label(rows, row);

    table->structure += hash;
    if (column == NULL) {
        return;
    }
    MESSAGE_APPEND(column, labels, hash);
    if (!rows_is_null(rows, row, ENUM_VERSION)) {
        MESSAGE_APPEND(column, label_versions,
                       label_version(rows_integer(rows, row, ENUM_LABEL_OID), rows_integer(rows, row, ENUM_VERSION)));
    }
    /* A rule may compare an enum by the order of its labels. */
    if (table->routing->where[0] != '\0' && column->is_enum) {
        MESSAGE_APPEND(column, enum_labels, bytea_to_string(rows_text(rows, row, ENUM_LOGGED_LABEL)));
    }
}

static void read_obstacles(const Rows *rows, GHashTable *by_oid)
{
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    GHashTableIter tables;

    for (int row = 0; row < rows_count(rows); row++) {
        g_hash_table_insert(places, GUINT_TO_POINTER((uint32_t)rows_integer(rows, row, 0)), GINT_TO_POINTER(row + 1));
    }
    g_hash_table_iter_init(&tables, by_oid);
    for (void *table = NULL; g_hash_table_iter_next(&tables, NULL, &table);) {
        const GArray *leaves = ((CatalogTable *)table)->leaves;
        for (guint i = 0; i < leaves->len; i++) {
            CatalogLeaf *leaf = &g_array_index(leaves, CatalogLeaf, i);
            const int row = GPOINTER_TO_INT(g_hash_table_lookup(places, GUINT_TO_POINTER(leaf->leaf->oid))) - 1;

            leaf->refuses_full = leaf->refuses_full || row >= 0;
            leaf->other_publication = row >= 0 && !rows_is_null(rows, row, 1) ? rows_copy(rows, row, 1) : NULL;
        }
    }
}

void catalog_tables_describe(GHashTable *by_oid, const Description *description)
{
    g_autoptr(GHashTable) indexes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);

    for (int row = 0; row < rows_count(description->columns); row++) {
        read_column(description->columns, row, description->sends_generated,
                    rows_look_up(by_oid, description->columns, row, 0));
    }
    for (int row = 0; row < rows_count(description->leaves); row++) {
        CatalogTable *owner = rows_look_up(by_oid, description->leaves, row, 0);
        if (owner != NULL) {
            read_leaf(description->leaves, row, indexes, owner);
        }
    }
    for (int row = 0; row < rows_count(description->structures); row++) {
        CatalogTable *table = rows_look_up(by_oid, description->structures, row, 0);
        read_structure(description->structures, row, table);
        table->indexes = g_ptr_array_ref(indexes_of(indexes, table->oid));
    }
    for (int row = 0; row < rows_count(description->column_enums); row++) {
        Pb__Table *table = ((CatalogTable *)rows_look_up(by_oid, description->column_enums, row, 0))->table;
        catalog_add_label(table, table_column(table, rows_integer(description->column_enums, row, ENUM_ATTNUM)),
                          description->column_enums, row);
    }
    read_indexes(description->unique_indexes, indexes);
    read_obstacles(description->full_obstacles, by_oid);
}
