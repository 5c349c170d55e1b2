#include "postgres/catalog/type_layouts.h"

#include "plan/type_oids.h"
#include "postgres/catalog/type_layouts.sql.h"
#include "postgres/client/quote.h"

GHashTable *type_layouts_read(Database *database, const GArray *types, GError **error)
{
    g_autoptr(GHashTable) layouts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) oids = array_new();

    for (guint i = 0; i < types->len; i++) {
        const uint32_t type = g_array_index(types, uint32_t, i);
        if (type >= FIRST_USER_OID && g_hash_table_add(asked, GUINT_TO_POINTER(type))) {
            array_add_number(oids, type);
        }
    }
    if (g_hash_table_size(asked) == 0) {
        return g_steal_pointer(&layouts);
    }
    g_autoptr(PGresult) result = database_query(database, TYPE_LAYOUTS_SQL, PARAMETERS(oids->str), error);
    for (int row = 0; row < PQntuples(result); row++) {
        g_hash_table_insert(layouts, GUINT_TO_POINTER((uint32_t)result_integer(result, row, 0)),
                            result_copy(result, row, 1));
    }
    return result != NULL ? g_steal_pointer(&layouts) : NULL;
}
