#include "capture/check/checks.h"

#include "postgres/compat/map_compile.h"

/* Whether every target would refuse the expression too: it has a syntax error, names a column that is not sent, has a
 * parameter, or does not give one value for each row. */
static bool fails_on_any_server(const Database *database)
{
    static const char *const codes[] = {"42601", UNDEFINED_COLUMN, "42P02", "08P01", "42P18",
                                        "42803", "42P20",          "0A000", NULL};

    return g_strv_contains(codes, database->sqlstate);
}

bool check_source_maps(SourceReport *report, Database *database, GError **error)
{
    for (guint i = 0; i < report->summary->tables->len; i++) {
        const Pb__Table *table = report->summary->tables->pdata[i];
        g_autoptr(GError) failure = NULL;
        g_autoptr(CompiledMap) mapping = table->n_map > 0 ? map_compile(database, table, NULL, &failure) : NULL;

        if (error_is(failure, ERROR_RETRY)) {
            return error_pass(error, &failure);
        }
        if (failure != NULL) {
            /* The message begins with the place of the expression that has failed. */
            size_t k = table->n_map - 1;
            while (k > 0 && !g_str_has_prefix(failure->message, table->map[k]->place)) {
                k--;
            }
            const bool is_mistake = fails_on_any_server(database);
            Finding *finding = findings_add_error(report->findings, is_mistake ? SEVERITY_MISTAKE : SEVERITY_WARNING,
                                                  "map", table->map[k]->place, failure);
            if (!is_mistake) {
                finding_remedy(finding,
                               "this was tried on the source; the map will work if the targets have what it names");
            }
        }
    }
    return true;
}
