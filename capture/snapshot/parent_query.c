#include "capture/snapshot/parent_query.h"

#include "capture/snapshot/descendants.sql.h"
#include "plan/capture_config.h"
#include "postgres/client/quote.h"

/* The query locks each relation and all its indexes, and the server's lock table is shared with the application. */
enum {
    MOST_RELATIONS = 200
};

bool parent_query_make(Database *database, const Pb__Spec *spec, const Pb__Table *table, char **from, GError **error)
{
    enum {
        OID,
        SCHEMA,
        NAME,
        IS_ITS_OWN,
        IS_READABLE
    };
    g_autofree char *oid = g_strdup_printf("%u", table->oid);
    g_autoptr(PGresult) tree = database_query_prepared(database, DESCENDANTS_SQL, PARAMETERS(oid, table->label), error);
    g_autoptr(GString) oids = array_new();
    bool can_read = PQntuples(tree) > 1 && PQntuples(tree) <= MOST_RELATIONS;

    for (int row = 0; can_read && row < PQntuples(tree); row++) {
        array_add(oids, PQgetvalue(tree, row, OID));
        can_read = result_bool(tree, row, IS_READABLE) &&
                   (result_bool(tree, row, IS_ITS_OWN) ||
                    spec_entry(spec, PQgetvalue(tree, row, SCHEMA), PQgetvalue(tree, row, NAME)) == NULL);
    }
    /* Without this condition, the query would also read the older rows of a table that was attached after the
     * snapshot. */
    *from = can_read ? g_strdup_printf("%s WHERE tableoid = ANY ('%s')", table->label, oids->str) : NULL;
    return tree != NULL;
}
