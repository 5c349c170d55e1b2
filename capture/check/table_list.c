#include "capture/check/table_list.h"

#include "capture/check/source_report.h"
#include "proto/message.h"

/* Neither query takes a lock. */
#define SCHEMAS_SQL \
    "SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname NOT IN ('information_schema', 'trailhub')"
#define EXTENSION_TABLES_SQL                                                                             \
    "SELECT d.objid, quote_ident(e.extname) FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid " \
    "WHERE d.classid = 'pg_class'::regclass AND d.refclassid = 'pg_extension'::regclass AND d.deptype = 'e'"

TableList *table_list_read(const Dsn *dsn, GError **error)
{
    g_autoptr(Latch) latch = latch_new();
    g_autoptr(Database) database = source_connect_read_only(dsn, "init", latch, error);
    g_autoptr(PGresult) schemas = database != NULL ? database_query(database, SCHEMAS_SQL, NULL, error) : NULL;
    g_autoptr(PGresult) members = schemas != NULL ? database_query(database, EXTENSION_TABLES_SQL, NULL, error) : NULL;

    if (members == NULL) {
        return NULL;
    }
    g_autoptr(TableList) list = g_new(TableList, 1);
    *list = (TableList){.spec = MESSAGE_NEW(spec), .extensions = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    for (int row = 0; row < PQntuples(schemas); row++) {
        Pb__TableSpec *wildcard = MESSAGE_NEW(table_spec);
        wildcard->schema = result_copy(schemas, row, 0);
        MESSAGE_APPEND(list->spec, tables, wildcard);
    }
    for (int row = 0; row < PQntuples(members); row++) {
        g_hash_table_insert(list->extensions, GUINT_TO_POINTER((uint32_t)result_integer(members, row, 0)),
                            result_copy(members, row, 1));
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
    /* A name can become too long when it is converted from the source's encoding to UTF-8. */
    return table_name_parse(table->table->label, &name, NULL)
               ? NULL
               : g_strdup("its name cannot be written in a configuration");
}
