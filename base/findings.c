#include "base/findings.h"

#include "base/text.h"

static void finding_free(void *data)
{
    Finding *finding = data;

    g_free(finding->place);
    g_free(finding->message);
    g_ptr_array_unref(finding->remedies);
    g_ptr_array_unref(finding->sql);
    g_free(finding);
}

GPtrArray *findings_new(void)
{
    return g_ptr_array_new_with_free_func(finding_free);
}

Finding *findings_add(GPtrArray *findings, Severity severity, const char *kind, const char *place, const char *format,
                      ...)
{
    FORMAT_ARGUMENTS(message, g_strdup_vprintf);
    Finding *finding = g_new(Finding, 1);

    *finding = (Finding){.severity = severity,
                         .kind = kind,
                         .place = g_strdup(place),
                         .message = g_steal_pointer(&message),
                         .remedies = g_ptr_array_new_with_free_func(g_free),
                         .sql = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(findings, finding);
    return finding;
}

Finding *findings_add_error(GPtrArray *findings, Severity severity, const char *kind, const char *place,
                            const GError *error)
{
    g_autofree char *prefix = g_strconcat(place, ": ", NULL);
    const size_t start = g_str_has_prefix(error->message, prefix) ? strlen(prefix) : 0;
    g_auto(GStrv) lines = error_split(error->message + start);
    Finding *finding = findings_add(findings, severity, kind, place, "%s", lines[0]);

    for (size_t i = 1; lines[i] != NULL; i++) {
        finding_remedy(finding, "%s", lines[i]);
    }
    return finding;
}

void finding_remedy(Finding *finding, const char *format, ...)
{
    FORMAT_ARGUMENTS(remedy, g_strdup_vprintf);
    g_ptr_array_add(finding->remedies, g_steal_pointer(&remedy));
}

void finding_sql(Finding *finding, const char *format, ...)
{
    FORMAT_ARGUMENTS(statement, g_strdup_vprintf);
    g_ptr_array_add(finding->sql, g_strconcat(statement, ";", NULL));
}

bool findings_have_errors(const GPtrArray *findings)
{
    for (guint i = 0; i < findings->len; i++) {
        if (((const Finding *)findings->pdata[i])->severity != SEVERITY_WARNING) {
            return true;
        }
    }
    return false;
}

void findings_take(GPtrArray *findings, GPtrArray *from)
{
    g_ptr_array_extend_and_steal(findings, g_ptr_array_ref(from));
}

void findings_drop_repeats(GPtrArray *findings)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < findings->len;) {
        const Finding *finding = findings->pdata[i];
        if (g_hash_table_add(seen, g_strjoin(" ", finding->place, finding->message, NULL))) {
            i++;
        } else {
            g_ptr_array_remove_index(findings, i);
        }
    }
}

bool finding_to_error(const Finding *finding, GError **error)
{
    error_set(error, finding->severity == SEVERITY_MISTAKE ? ERROR_CONFIG : ERROR_PROBLEM, "%s: %s", finding->place,
              finding->message);
    for (guint i = 0; i < finding->remedies->len; i++) {
        error_hint(error, "%s", (const char *)finding->remedies->pdata[i]);
    }
    return false;
}
