#include "capture/check/table_list.h"

#include "capture/check/extension_tables.sql.h"
#include "capture/check/source_check.h"
#include "capture/check/user_schemas.sql.h"
#include "proto/message.h"

static bool read_schemas(Database *database, TableList *list, GError **error)
{
    g_autoptr(PGresult) result = database_query(database, USER_SCHEMAS_SQL, NULL, error);

    for (int row = 0; row < PQntuples(result); row++) {
        Pb__TableSpec *wildcard = MESSAGE_NEW(table_spec);
        wildcard->schema = result_copy(result, row, 0);
        MESSAGE_APPEND(list->spec, tables, wildcard);
    }
    return result != NULL;
}

static bool read_extensions(Database *database, TableList *list, GError **error)
{
    g_autoptr(PGresult) result = database_query(database, EXTENSION_TABLES_SQL, NULL, error);

    for (int row = 0; row < PQntuples(result); row++) {
        g_hash_table_insert(list->extensions, GUINT_TO_POINTER((uint32_t)result_integer(result, row, 0)),
                            result_copy(result, row, 1));
    }
    return result != NULL;
}

TableList *table_list_read(const Dsn *dsn, GError **error)
{
    g_autoptr(Latch) latch = latch_new();
    g_autoptr(Database) database = source_connect_read_only(dsn, "init", latch, error);
    g_autoptr(TableList) list = g_new(TableList, 1);

    *list = (TableList){.spec = MESSAGE_NEW(spec), .extensions = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    if (database == NULL || !read_schemas(database, list, error) || !read_extensions(database, list, error)) {
        return NULL;
    }
    list->used_password = PQconnectionUsedPassword(database->connection);
    list->resolved =
        tables_resolve(&(ResolverInput){database, database, list->spec, "", NULL, CATALOG_FOR_PREPARE}, error);
    return list->resolved != NULL ? g_steal_pointer(&list) : NULL;
}

void table_list_free(TableList *list)
{
    g_clear_pointer(&list->resolved, resolved_tables_free);
    g_hash_table_unref(list->extensions);
    message_free(list->spec);
    g_free(list);
}

char *table_list_problem(const TableList *list, guint index)
{
    const CatalogTable *table = resolved_table(list->resolved, index);
    const GPtrArray *faults = resolved_faults(list->resolved, index);
    const char *extension = g_hash_table_lookup(list->extensions, GUINT_TO_POINTER(table->oid));
    g_auto(TableName) name = {0};

    if (faults->len > 0) {
        return g_strdup(((const Finding *)faults->pdata[0])->message);
    }
    if (extension != NULL) {
        return g_strdup_printf("it belongs to the extension %s", extension);
    }
    /* A name can grow past the limit on its way from the source's encoding into UTF-8. */
    return table_name_parse(table->table->label, &name, NULL) ? NULL : g_strdup("this file cannot spell its name");
}
