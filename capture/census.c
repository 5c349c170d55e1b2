#include "capture/census.h"

#include "capture/census_extensions.sql.h"
#include "capture/census_schemas.sql.h"
#include "capture/inspection.h"
#include "proto/message.h"

static bool read_schemas(Database *database, Census *census, GError **error)
{
    g_autoptr(PGresult) result = database_query(database, CENSUS_SCHEMAS_SQL, NULL, error);

    for (int row = 0; row < PQntuples(result); row++) {
        Pb__TableSpec *wildcard = MESSAGE_NEW(table_spec);
        wildcard->schema = result_copy(result, row, 0);
        MESSAGE_APPEND(census->spec, tables, wildcard);
    }
    return result != NULL;
}

static bool read_extensions(Database *database, Census *census, GError **error)
{
    g_autoptr(PGresult) result = database_query(database, CENSUS_EXTENSIONS_SQL, NULL, error);

    for (int row = 0; row < PQntuples(result); row++) {
        g_hash_table_insert(census->extensions, GUINT_TO_POINTER((uint32_t)result_integer(result, row, 0)),
                            result_copy(result, row, 1));
    }
    return result != NULL;
}

Census *census_take(const Dsn *dsn, GError **error)
{
    g_autoptr(Latch) latch = latch_new();
    g_autoptr(Database) database = inspection_connect(dsn, "init", latch, error);
    g_autoptr(Census) census = g_new(Census, 1);

    *census = (Census){.spec = MESSAGE_NEW(spec), .extensions = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    if (database == NULL || !read_schemas(database, census, error) || !read_extensions(database, census, error)) {
        return NULL;
    }
    census->used_password = PQconnectionUsedPassword(database->connection);
    census->survey =
        survey_take(&(SurveyInput){database, database, census->spec, "", NULL, CATALOG_FOR_PREPARE}, error);
    return census->survey != NULL ? g_steal_pointer(&census) : NULL;
}

void census_free(Census *census)
{
    g_clear_pointer(&census->survey, survey_free);
    g_hash_table_unref(census->extensions);
    message_free(census->spec);
    g_free(census);
}

char *census_objection(const Census *census, guint index)
{
    const CatalogTable *table = survey_table(census->survey, index);
    const GPtrArray *faults = survey_faults(census->survey, index);
    const char *extension = g_hash_table_lookup(census->extensions, GUINT_TO_POINTER(table->oid));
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
