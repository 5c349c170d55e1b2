#include "capture/plan/nearest_table.h"

#include "base/suggest.h"
#include "capture/plan/nearest_table.sql.h"

enum {
    DIFFERS,
    NAME,
    LABEL
};

/* The row, or -1. */
static int find_nearest(const PGresult *candidates, const char *differs, const char *word)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (int row = 0; row < PQntuples(candidates); row++) {
        if (strcmp(PQgetvalue(candidates, row, DIFFERS), differs) == 0) {
            g_ptr_array_add(names, PQgetvalue(candidates, row, NAME));
        }
    }
    const char *nearest = suggest_nearest(word, (const char *const *)names->pdata, names->len);
    int row = PQntuples(candidates) - 1;
    while (row >= 0 && PQgetvalue(candidates, row, NAME) != nearest) {
        row--;
    }
    return row;
}

static void suggest(Finding *finding, const char *word, const char *name, const char *label)
{
    if (strchr(label, '"') == NULL) {
        finding_remedy(finding, "did you mean %s?", label);
        return;
    }
    /* Without single quotes, YAML would read the double quotes as its own. */
    g_autoptr(GString) scalar = g_string_new(label);
    g_string_replace(scalar, "'", "''", 0);
    if (strcmp(word, name) != 0 && g_ascii_strcasecmp(word, name) == 0) {
        finding_remedy(finding, "SQL folds names to lower case unless they are in double quotes; write '%s'",
                       scalar->str);
    } else {
        finding_remedy(finding, "did you mean '%s'?", scalar->str);
    }
}

bool nearest_table_suggest(Database *database, const Pb__TableSpec *entry, Finding *finding, GError **error)
{
    const char *const searches[][2] = {{"name", entry->name}, {"schema", entry->schema}, {"place", entry->name}};
    g_autoptr(PGresult) candidates =
        database_query(database, NEAREST_TABLE_SQL, PARAMETERS(entry->schema, entry->name), error);

    for (size_t i = 0; i < G_N_ELEMENTS(searches); i++) {
        const int row = find_nearest(candidates, searches[i][0], searches[i][1]);
        if (row >= 0) {
            suggest(finding, searches[i][1], PQgetvalue(candidates, row, NAME), PQgetvalue(candidates, row, LABEL));
            break;
        }
    }
    return candidates != NULL;
}
