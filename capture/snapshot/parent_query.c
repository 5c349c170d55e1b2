#include "capture/snapshot/parent_query.h"

#include "capture/snapshot/descendants.sql.h"
#include "plan/spec.h"
#include "postgres/client/quote.h"

/* The query locks each with all its indexes, in a table that the application shares. */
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
    g_autoptr(PGresult) tree = database_query_often(database, DESCENDANTS_SQL, PARAMETERS(oid, table->label), error);
    g_autoptr(GString) oids = array_new();
    bool can = PQntuples(tree) > 1 && PQntuples(tree) <= MOST_RELATIONS;

    for (int row = 0; can && row < PQntuples(tree); row++) {
        array_add(oids, PQgetvalue(tree, row, OID));
        can = result_bool(tree, row, IS_READABLE) &&
              (result_bool(tree, row, IS_ITS_OWN) ||
               spec_entry(spec, PQgetvalue(tree, row, SCHEMA), PQgetvalue(tree, row, NAME)) == NULL);
    }
    /* A table that is attached later brings along rows that the snapshot can see. */
    *from = can ? g_strdup_printf("%s WHERE tableoid = ANY ('%s')", table->label, oids->str) : NULL;
    return tree != NULL;
}
