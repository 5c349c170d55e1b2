#include "capture/common/open_writers.h"

#include "capture/common/open_writers.sql.h"

bool open_writers_find(Database *database, char **transactions, char **description, GError **error)
{
    g_autoptr(PGresult) result =
        database_query(database, OPEN_WRITERS_SQL, PARAMETERS(*transactions != NULL ? *transactions : "{}"), error);

    g_clear_pointer(transactions, g_free);
    if (result != NULL && !PQgetisnull(result, 0, 0)) {
        *transactions = result_copy(result, 0, 0);
        *description = g_strdup_printf("an open transaction on the source (%s)", PQgetvalue(result, 0, 1));
    }
    return result != NULL;
}
