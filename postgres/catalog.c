#include "postgres/catalog.h"

#include "postgres/columns.sql.h"
#include "postgres/leaves.sql.h"
#include "postgres/quote.h"
#include "postgres/tables.sql.h"
#include "proto/message.h"

#include <xxhash.h>

static void leaf_clear(void *data)
{
    g_free(((CatalogLeaf *)data)->label);
}

static void table_free(void *data)
{
    CatalogTable *table = data;

    g_array_unref(table->leaves);
    message_free(table->table);
    g_free(table);
}

static uint64_t hash_field(uint64_t seed, const PGresult *result, int row, int column)
{
    return XXH3_64bits_withSeed(PQgetvalue(result, row, column), (size_t)PQgetlength(result, row, column), seed);
}

static CatalogTable *read_table(const PGresult *result, int row, const Pb__Spec *spec)
{
    enum {
        ENTRY,
        SCHEMA,
        NAME,
        LABEL,
        OID,
        IS_LOGGED_TABLE,
        IS_PARTITION
    };
    CatalogTable *table = g_new0(CatalogTable, 1);

    table->spec = spec->tables[result_integer(result, row, ENTRY)];
    table->oid = (uint32_t)result_integer(result, row, OID);
    table->is_logged_table = result_bool(result, row, IS_LOGGED_TABLE);
    table->is_partition = result_bool(result, row, IS_PARTITION);
    table->leaves = g_array_new(FALSE, FALSE, sizeof(CatalogLeaf));
    g_array_set_clear_func(table->leaves, leaf_clear);
    table->table = MESSAGE_NEW(table);
    table->table->schema = result_copy(result, row, SCHEMA);
    table->table->name = result_copy(result, row, NAME);
    table->table->label = result_copy(result, row, LABEL);
    table->table->where = g_strdup(table->spec->where);
    return table;
}

/* Returns false for a key column that rows do not carry. */
static bool read_column(const PGresult *result, int row, const Database *database, CatalogTable *owner)
{
    enum {
        NAME = 1,
        ATTNUM,
        TYPE_OID,
        TYPMOD,
        TYPE,
        BASE_TYPE_OID,
        COLLATION,
        EQUAL,
        ORDERED,
        GENERATED,
        IN_KEY,
        VERSION,
        BASE_TYPE,
        BASE_TYPMOD,
        LABELS
    };
    const char generated = PQgetvalue(result, row, GENERATED)[0];
    Pb__Table *table = owner->table;

    table->attributes = hash_field(table->attributes, result, row, VERSION);
    for (char *labels = PQgetvalue(result, row, LABELS); *labels != '\0';) {
        MESSAGE_APPEND(table, labels, (uint64_t)g_ascii_strtoll(labels, &labels, 10));
    }
    owner->has_virtual_column = owner->has_virtual_column || generated == 'v';
    if (generated == 'v' || (generated == 's' && !database_sends_generated(database))) {
        MESSAGE_APPEND(table, unsent, result_copy(result, row, NAME));
        return !result_bool(result, row, IN_KEY);
    }
    Pb__Column *column = MESSAGE_NEW(column);
    column->name = result_copy(result, row, NAME);
    column->attnum = (uint32_t)result_integer(result, row, ATTNUM);
    column->type_oid = (uint32_t)result_integer(result, row, TYPE_OID);
    column->typmod = (int32_t)result_integer(result, row, TYPMOD);
    column->type = result_copy(result, row, TYPE);
    column->base_type_oid = (uint32_t)result_integer(result, row, BASE_TYPE_OID);
    column->base_type = result_copy(result, row, BASE_TYPE);
    column->base_typmod = (int32_t)result_integer(result, row, BASE_TYPMOD);
    column->collation = result_copy(result, row, COLLATION);
    column->equal_by_bytes = result_bool(result, row, EQUAL);
    column->ordered_by_bytes = result_bool(result, row, ORDERED);
    column->is_generated = generated != '\0';
    if (result_bool(result, row, IN_KEY)) {
        MESSAGE_APPEND(table, key, (uint32_t)table->n_columns);
    }
    MESSAGE_APPEND(table, columns, column);
    return true;
}

static void read_leaf(const PGresult *result, int row, CatalogTable *owner)
{
    enum {
        OID = 1,
        SCHEMA,
        NAME,
        LABEL,
        IS_LOGGED,
        FILE_NUMBER,
        IDENTITY,
        HAS_KEY,
        ENTRY,
        OWNED,
        READABLE,
        SECURED,
        VERSIONS
    };
    Pb__Leaf *leaf = MESSAGE_NEW(leaf);

    leaf->oid = (uint32_t)result_integer(result, row, OID);
    leaf->schema = result_copy(result, row, SCHEMA);
    leaf->name = result_copy(result, row, NAME);
    MESSAGE_APPEND(owner->table, leaves, leaf);
    owner->table->files = hash_field(owner->table->files, result, row, FILE_NUMBER);

    const CatalogLeaf facts = {
        .leaf = leaf,
        .label = result_copy(result, row, LABEL),
        .is_logged_table = result_bool(result, row, IS_LOGGED),
        .identity = PQgetvalue(result, row, IDENTITY)[0],
        .identity_has_key = result_bool(result, row, HAS_KEY),
        .publication_entry = (uint32_t)result_integer(result, row, ENTRY),
        .versions = hash_field(0, result, row, VERSIONS),
        .is_owned = result_bool(result, row, OWNED),
        .is_readable = result_bool(result, row, READABLE),
        .has_row_security = result_bool(result, row, SECURED),
    };
    g_array_append_val(owner->leaves, facts);
}

static CatalogTable *owner_of(GHashTable *by_oid, const PGresult *result, int row)
{
    return g_hash_table_lookup(by_oid, GUINT_TO_POINTER((uint32_t)result_integer(result, row, 0)));
}

static bool read_parts(Database *database, GPtrArray *tables, const char *publication, GError **error)
{
    g_autoptr(GHashTable) by_oid = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) keyless = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) oids = array_new();

    for (guint i = 0; i < tables->len; i++) {
        CatalogTable *table = tables->pdata[i];
        if (table->is_logged_table && !table->spec->skip) {
            g_hash_table_insert(by_oid, GUINT_TO_POINTER(table->oid), table);
            array_add_number(oids, table->oid);
        }
    }
    g_autoptr(PGresult) columns = database_query(database, COLUMNS_SQL, PARAMETERS(oids->str), error);
    g_autoptr(PGresult) leaves =
        columns != NULL ? database_query(database, LEAVES_SQL, PARAMETERS(oids->str, publication), error) : NULL;
    for (int row = 0; row < PQntuples(columns); row++) {
        CatalogTable *owner = owner_of(by_oid, columns, row);
        if (!read_column(columns, row, database, owner)) {
            g_hash_table_add(keyless, owner->table);
        }
    }
    for (int row = 0; row < PQntuples(leaves); row++) {
        read_leaf(leaves, row, owner_of(by_oid, leaves, row));
    }
    for (guint i = 0; i < tables->len; i++) {
        Pb__Table *table = ((CatalogTable *)tables->pdata[i])->table;
        table->n_key = g_hash_table_contains(keyless, table) ? 0 : table->n_key;
        table->whole_old_rows = table->n_key == 0 || table->where[0] != '\0';
    }
    return leaves != NULL;
}

static GPtrArray *read_tables(Database *database, const Pb__Spec *spec, const char *publication, GError **error)
{
    g_autoptr(GString) schemas = array_new();
    g_autoptr(GString) names = array_new();
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(table_free);

    for (size_t i = 0; i < spec->n_tables; i++) {
        array_add(schemas, spec->tables[i]->schema);
        array_add(names, spec->tables[i]->name);
    }
    g_autoptr(PGresult) result = database_query(database, TABLES_SQL, PARAMETERS(schemas->str, names->str), error);
    for (int row = 0; row < PQntuples(result); row++) {
        g_ptr_array_add(tables, read_table(result, row, spec));
    }
    return result != NULL && read_parts(database, tables, publication, error) ? g_steal_pointer(&tables) : NULL;
}

GPtrArray *catalog_read(Database *database, const Pb__Spec *spec, const char *publication, GError **error)
{
    if (PQtransactionStatus(database->connection) != PQTRANS_IDLE) {
        return read_tables(database, spec, publication, error);
    }
    if (!database_execute(database, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", NULL, error)) {
        return NULL;
    }
    g_autoptr(GPtrArray) tables = read_tables(database, spec, publication, error);
    return tables != NULL && database_execute(database, "COMMIT", NULL, error) ? g_steal_pointer(&tables) : NULL;
}

bool catalog_identity_suffices(const CatalogTable *table, const CatalogLeaf *leaf)
{
    return table->table->whole_old_rows ? leaf->identity == 'f' : leaf->identity_has_key;
}

bool catalog_needs_full(const CatalogTable *table, const CatalogLeaf *leaf)
{
    /* An index that the owner chose may serve another subscriber, whom FULL serves too. */
    return !catalog_identity_suffices(table, leaf) && (table->table->whole_old_rows || leaf->identity == 'i');
}
