#include "target/postgres/check/check_publications.h"

#include "target/postgres/state/state_schema.sql.h"

static char *replace(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);

    return g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
}

/* The ledger's tables, empty. A subscriber may lack the table that a regclass names, so it gets text. */
static void add_tables(Finding *finding)
{
    g_autofree char *lines = replace(STATE_SCHEMA_SQL, "(\\s|--.*)+", " ");
    g_autofree char *schema = replace(lines, " regclass\\b", " text");
    g_auto(GStrv) statements = g_strsplit(schema, "; ", 0);

    finding_sql(finding, "CREATE SCHEMA IF NOT EXISTS trailhub");
    for (char **sql = statements; *sql != NULL; sql++) {
        if (g_str_has_prefix(*sql, "CREATE TABLE ")) {
            finding_sql(finding, "%s%s", *sql, strstr(*sql, " AS SELECT ") != NULL ? " WITH NO DATA" : "");
        }
    }
}

bool check_publications(Database *relation, const char *place, GPtrArray *findings, GError **error)
{
    g_autoptr(PGresult) publications = database_query(
        relation,
        "SELECT string_agg(quote_ident(pubname), ', ' ORDER BY pubname) FROM pg_publication p WHERE puballtables OR "
        "EXISTS (SELECT FROM pg_publication_tables t WHERE t.pubname = p.pubname AND schemaname = 'trailhub')",
        NULL, error);

    if (publications == NULL || PQgetisnull(publications, 0, 0)) {
        return publications != NULL;
    }
    Finding *finding = findings_add(findings, SEVERITY_WARNING, "published", place,
                                    "the target's publication %s includes the spoke's own tables in schema trailhub, "
                                    "and a subscriber that lacks them stops",
                                    PQgetvalue(publications, 0, 0));
    finding_remedy(finding, "before the spoke starts, run on each subscriber:");
    add_tables(finding);
    return true;
}
