#include "postgres/catalog/hypertables.h"

#include "postgres/catalog/catalog.h"
#include "postgres/catalog/hypertables.sql.h"
#include "postgres/client/quote.h"

static void add_oid(void *oid, void *table G_GNUC_UNUSED, void *oids)
{
    array_add_number(oids, GPOINTER_TO_UINT(oid));
}

bool hypertables_read(Database *database, GHashTable *tables, const char *publication, GError **error)
{
    enum {
        OID,
        VERSION,
        IS_COMPRESSED,
        AWAITS_ROWS
    };
    g_autoptr(GString) oids = array_new();
    g_autoptr(PGresult) installed = database_query(database,
                                                   "SELECT FROM pg_class WHERE relname = 'hypertables' "
                                                   "AND relnamespace = to_regnamespace('timescaledb_information')",
                                                   NULL, error);

    if (PQntuples(installed) == 0) {
        return installed != NULL;
    }
    g_hash_table_foreach(tables, add_oid, oids);
    g_autoptr(PGresult) result = database_query(database, HYPERTABLES_SQL, PARAMETERS(oids->str, publication), error);
    for (int row = 0; row < PQntuples(result); row++) {
        CatalogTable *table = g_hash_table_lookup(tables, GUINT_TO_POINTER((uint32_t)result_integer(result, row, OID)));

        table->table->on_source->hypertable = (uint32_t)result_integer(result, row, VERSION);
        table->is_compressed = result_bool(result, row, IS_COMPRESSED);
        table->awaits_rows = result_bool(result, row, AWAITS_ROWS);
    }
    return result != NULL;
}
