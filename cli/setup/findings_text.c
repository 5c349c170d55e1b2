#include "cli/setup/check_report.h"

#include "base/text.h"

enum {
    MOST_OF_A_KIND = 10
};

/* One finding with all the spokes that have it, or the findings of keyless or awaited tables that have the same hints.
 */
typedef struct {
    GPtrArray *spokes;
    GPtrArray *findings; /* those whose messages are shown */
} FindingGroup;

static void group_free(void *group)
{
    g_ptr_array_unref(((FindingGroup *)group)->spokes);
    g_ptr_array_unref(((FindingGroup *)group)->findings);
    g_free(group);
}

static GPtrArray *group_findings(const json_t *findings)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    JSON_FOR_EACH (finding, findings) {
        const char *spoke = json_text_at(finding, "spoke");
        g_autofree char *sql = json_list_at(finding, "sql");
        g_autofree char *remedies = json_list_at(finding, "remedies");
        const bool shares_hints = json_text_is(finding, "kind", "no_key") || json_text_is(finding, "kind", "awaited");
        g_autofree char *key =
            g_strjoin("\n", shares_hints ? "" : json_text_at(finding, "message"), remedies, sql, NULL);
        FindingGroup *group = spoke != NULL || shares_hints ? g_hash_table_lookup(known, key) : NULL;
        if (group == NULL) {
            group = g_memdup2(&(FindingGroup){g_ptr_array_new(), g_ptr_array_new()}, sizeof(FindingGroup));
            g_ptr_array_add(groups, group);
        }
        if (shares_hints || group->findings->len == 0) {
            g_ptr_array_add(group->findings, (void *)finding);
        }
        if (spoke != NULL) {
            g_ptr_array_add(group->spokes, (void *)spoke);
        }
        if (spoke != NULL || shares_hints) {
            g_hash_table_insert(known, g_steal_pointer(&key), group);
        }
    }
    return groups;
}

static void append_group(GString *text, const char *heading, const FindingGroup *group)
{
    const json_t *remedies = json_object_get(group->findings->pdata[0], "remedies");
    const json_t *sql = json_object_get(group->findings->pdata[0], "sql");
    const guint spokes = group->spokes->len;
    g_autofree char *names = text_list(group->spokes, TEXT_LIST_BRIEF);

    for (guint i = 0; i < group->findings->len; i++) {
        const json_t *finding = group->findings->pdata[i];
        text_append_line(text, "%s (%s%s %s): %s: %s", heading, spokes > 0 ? "spoke" : "source", spokes > 1 ? "s" : "",
                         spokes > 0 ? names : json_text_at(finding, "source"), json_text_at(finding, "place"),
                         json_text_at(finding, "message"));
    }
    JSON_FOR_EACH (remedy, remedies) {
        text_append_line(text, "hint: %s", json_string_value(remedy));
    }
    JSON_FOR_EACH (statement, sql) {
        text_append_line(text, "    %s", json_string_value(statement));
    }
}

void findings_append(GString *text, const json_t *findings, bool are_warnings)
{
    g_autoptr(GPtrArray) groups = group_findings(findings);
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    guint hidden = 0;

    for (guint i = 0; i < groups->len; i++) {
        const FindingGroup *group = groups->pdata[i];
        const char *kind = json_text_at(group->findings->pdata[0], "kind");
        const guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, kind)) + (group->spokes->len > 0);
        g_hash_table_insert(counts, (void *)kind, GUINT_TO_POINTER(count));
        if (are_warnings && group->spokes->len > 0 && count > MOST_OF_A_KIND) {
            hidden += group->spokes->len;
        } else {
            append_group(text, are_warnings ? "warning" : "error", group);
        }
    }
    if (hidden > 0) {
        text_append_line(text, "and %u more like those, about spokes; `trailhub check --json` lists them all", hidden);
    }
}
