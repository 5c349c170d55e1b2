#include "postgres/catalog/publication.h"

/* Sources store this text, so it must not change between releases. */
#define IGNORED_COMMENT "'trailhub: the targets compute the generated columns'"

bool publication_read_generated(Database *database, const char *publication, GeneratedColumns *generated,
                                GError **error)
{
    if (!database_sends_generated(database)) {
        *generated = GENERATED_NOT_LOGGED;
        return true;
    }
    g_autoptr(PGresult) row =
        database_query(database,
                       "SELECT pubgencols <> 's', obj_description(oid, 'pg_publication') = " IGNORED_COMMENT
                       " FROM pg_publication WHERE pubname = $1",
                       PARAMETERS(publication), error);

    *generated = PQntuples(row) == 0      ? GENERATED_SENT
                 : result_bool(row, 0, 0) ? GENERATED_NOT_PUBLISHED
                 : result_bool(row, 0, 1) ? GENERATED_IGNORED
                                          : GENERATED_SENT;
    return row != NULL;
}

char *publication_generated_sql(const char *publication, GeneratedColumns wanted)
{
    return g_strdup_printf("ALTER PUBLICATION %s SET (publish_generated_columns = stored);\n"
                           "COMMENT ON PUBLICATION %s IS %s;\n",
                           publication, publication, wanted == GENERATED_IGNORED ? IGNORED_COMMENT : "NULL");
}
