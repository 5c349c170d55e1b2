#include "import/configuration_text.h"

#include "config/limits.h"
#include "config/yaml/quote.h"

#include <string.h>

static void append_key(GString *text, int indent, const char *key, const char *value)
{
    g_autofree char *quoted = strchr(key, '.') != NULL ? quote_yaml_scalar(key) : quote_yaml_item(key);

    g_string_append_printf(text, "%*s%s:%s%s\n", indent, "", quoted, value[0] != '\0' ? " " : "", value);
}

static void append_entries(GString *text, const GPtrArray *entries)
{
    bool has_entry = false;
    bool has_skip = false;

    for (guint i = 0; i < entries->len; i++) {
        const ImportedEntry *entry = entries->pdata[i];

        has_entry = has_entry || entry->lines != NULL;
        has_skip = has_skip || texts_have(entry->lines, "skip: true");
    }
    if (has_skip) {
        g_string_append(text, "    allow_missing_skips: true  # As in GoldenGate, an excluded table need not exist.\n");
    }
    append_key(text, 4, "tables", has_entry ? "" : "{}");
    for (guint i = 0; i < entries->len; i++) {
        const ImportedEntry *entry = entries->pdata[i];

        append_yaml_comment(text, 6, "%s", entry->comment);
        if (entry->lines != NULL) {
            append_key(text, 6, entry->name, entry->lines->len == 0 ? "{}" : "");
        }
        for (guint k = 0; entry->lines != NULL && k < entry->lines->len; k++) {
            g_string_append_printf(text, "        %s\n", (const char *)entry->lines->pdata[k]);
        }
    }
}

static void append_source(GString *text, const ImportedSource *source, guint source_count)
{
    append_key(text, 2, source->name, "");
    g_string_append(text, "    # The copy: a PostgreSQL database that the feed keeps equal to Oracle.\n"
                          "    # If the source itself is PostgreSQL, name it here and remove `feed`.\n"
                          "    dsn: host=HOST dbname=DATABASE user=trailhub\n"
                          "    feed:\n"
                          "      format: goldengate  # or openlogreplicator, debezium\n");
    g_string_append_printf(
        text, "      directory: feed%s%s  # or address: HOST:PORT, or kafka: {brokers: ..., topics: [...]}\n",
        source_count > 1 ? "-" : "", source_count > 1 ? source->name : "");
    g_string_append(text, "      # after_scn: SCN  # if the copy was filled as of this SCN\n");
    append_entries(text, source->entries);
    if (source->sequences->len > 0) {
        g_string_append(text, "    # A feed has no values of sequences. Create these in the copy, and set them there.\n"
                              "    sequences:\n");
    }
    for (guint i = 0; i < source->sequences->len; i++) {
        g_autofree char *name = quote_yaml_scalar(source->sequences->pdata[i]);

        g_string_append_printf(text, "      - %s\n", name);
    }
}

/* GoldenGate replicates DDL only if the Extract asks for it. */
static PrmDdl find_ddl(const PrmSite *site)
{
    const PrmRoute *route = site->routes->pdata[0];

    return site->replicat->ddl != PRM_DDL_ABSENT               ? site->replicat->ddl
           : route->stages[0]->process->ddl == PRM_DDL_APPLIED ? PRM_DDL_APPLIED
                                                               : PRM_DDL_ABSENT;
}

static void append_origin(Importer *importer, GString *text, const PrmSite *site)
{
    const PrmRoute *route = site->routes->pdata[0];
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (guint i = 0; site->routes->len == 1 && i + 1 < route->count; i++) {
        g_ptr_array_add(names, (void *)route->stages[i]->process->name);
    }
    append_yaml_comment(text, 2, "From %s:%u%s%s", site->replicat->place.file, site->replicat->place.line,
                        names->len > 0 ? ", which gets its rows through " : "",
                        arena_join(importer->arena, names, " and "));
}

static void append_spoke(Importer *importer, GString *text, const PrmSite *site, const SpokeVars *vars, guint index)
{
    const PrmProcess *replicat = site->replicat;
    const char *policy = prm_policy_yaml(importer->arena, &replicat->policy);

    append_origin(importer, text, site);
    append_key(text, 2, replicat->name, "");
    g_string_append(text, "    dsn: host=HOST dbname=DATABASE user=trailhub\n");
    g_string_append(text, vars->vars->len > 0 ? "    vars:\n" : "");
    for (guint i = 0; i < vars->vars->len; i++) {
        const ImportedVar *var = vars->vars->pdata[i];

        append_key(text, 6, var->name, var->values[index]);
    }
    if (policy != NULL) {
        append_key(text, 4, "on_error", policy);
    }
    if (replicat->workers > 1) {
        g_string_append_printf(text, "    workers: %d\n", MIN(replicat->workers, WORKERS_MAX));
    }
    if (replicat->workers > WORKERS_MAX) {
        importer_note(importer, replicat->place, "%s gets %d workers in place of %d, because a spoke has no more",
                      replicat->name, WORKERS_MAX, replicat->workers);
    }
    if (find_ddl(site) != PRM_DDL_ABSENT) {
        append_key(text, 4, "ddl", find_ddl(site) == PRM_DDL_APPLIED ? "follow" : "stop");
    } else {
        g_string_append(text, "    # ddl: stop  # The Replicat applied no DDL. Without this line, the spoke does.\n");
    }
}

char *configuration_text(Importer *importer, const GPtrArray *sources, const GPtrArray *sites, const SpokeVars *vars)
{
    GString *text =
        g_string_new("# Imported from GoldenGate's parameter files. Fill in each dsn and the feed, and run "
                     "`trailhub check`.\n"
                     "# Write a password as ${VARIABLE}. docs/how-to/move-from-goldengate.md has the steps.\n");
    g_autoptr(GString) body = g_string_new("sources:\n");

    for (guint i = 0; i < sources->len; i++) {
        append_source(body, sources->pdata[i], sources->len);
    }
    g_string_append(body, "\nspokes:\n");
    for (guint i = 0; i < sites->len; i++) {
        append_spoke(importer, body, sites->pdata[i], vars, i);
    }
    if (strstr(body->str, "::bpchar") != NULL) {
        g_string_append(text, "# ::bpchar makes a comparison ignore trailing spaces, as @STREQ does.\n");
    }
    if (importer->is_incomplete) {
        g_string_append(text,
                        "# INCOMPLETE: the sites would not get all that GoldenGate gives them. The import's messages "
                        "say why.\n");
    }
    g_string_append_printf(text, "\n%s", body->str);
    return g_string_free(text, FALSE);
}
