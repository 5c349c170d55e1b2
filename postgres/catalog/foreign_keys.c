#include "postgres/catalog/foreign_keys.h"

#include "plan/table.h"
#include "postgres/catalog/foreign_keys.sql.h"
#include "postgres/client/quote.h"

enum {
    CHILD,
    PARENT,
    NAME,
    OWN,
    THEIRS
};

static void key_clear(void *data)
{
    ForeignKey *key = data;

    g_free(key->name);
    g_array_unref(key->own);
    g_array_unref(key->theirs);
}

static GArray *read_attnums(char *text)
{
    GArray *attnums = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    while (*text != '\0') {
        g_array_append_vals(attnums, &(uint32_t){(uint32_t)g_ascii_strtoull(text, &text, 10)}, 1);
    }
    return attnums;
}

GArray *foreign_keys_read(Database *database, const GPtrArray *tables, GError **error)
{
    g_autoptr(GHashTable) by_oid = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) oids = array_new();

    for (guint i = 0; i < tables->len; i++) {
        const CatalogTable *table = tables->pdata[i];

        g_hash_table_insert(by_oid, GUINT_TO_POINTER(table->oid), tables->pdata[i]);
        array_add_number(oids, table->oid);
    }
    g_autoptr(PGresult) rows = database_query(database, FOREIGN_KEYS_SQL, PARAMETERS(oids->str), error);
    if (rows == NULL) {
        return NULL;
    }
    GArray *keys = g_array_new(FALSE, FALSE, sizeof(ForeignKey));
    g_array_set_clear_func(keys, key_clear);
    for (int row = 0; row < PQntuples(rows); row++) {
        const ForeignKey key = {result_copy(rows, row, NAME), result_look_up(by_oid, rows, row, CHILD),
                                result_look_up(by_oid, rows, row, PARENT), read_attnums(PQgetvalue(rows, row, OWN)),
                                read_attnums(PQgetvalue(rows, row, THEIRS))};
        g_array_append_val(keys, key);
    }
    return keys;
}

char *foreign_key_columns(const ForeignKey *key)
{
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < key->own->len; i++) {
        const Pb__Column *column = table_column(key->child->table, g_array_index(key->own, uint32_t, i));

        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", column != NULL ? column->name : "?");
    }
    return g_string_free(text, FALSE);
}
