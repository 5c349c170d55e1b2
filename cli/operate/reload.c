#include "base/text.h"
#include "cli/common/client.h"
#include "cli/common/text_table.h"

#include <stdio.h>

static int compare_counts(const void *left, const void *right)
{
    const Pb__RuleChangeCount *first = *(const Pb__RuleChangeCount *const *)left;
    const Pb__RuleChangeCount *second = *(const Pb__RuleChangeCount *const *)right;
    const int by_spoke = strcmp(first->spoke, second->spoke);

    return by_spoke != 0 ? by_spoke : strcmp(first->table, second->table);
}

static json_t *describe_parts(const GPtrArray *parts)
{
    g_autoptr(GPtrArray) counts = g_ptr_array_new();
    g_autoptr(GPtrArray) notes = g_ptr_array_new();
    json_t *changes = json_array();
    bool adds_tables = false;

    for (guint i = 0; i < parts->len; i++) {
        const Pb__Assessment *part = parts->pdata[i];
        adds_tables = adds_tables || part->adds_tables;
        for (size_t k = 0; k < part->n_rule_changes; k++) {
            g_ptr_array_add(counts, part->rule_changes[k]);
        }
        for (size_t k = 0; k < part->n_notes; k++) {
            if (!g_ptr_array_find_with_equal_func(notes, part->notes[k], g_str_equal, NULL)) {
                g_ptr_array_add(notes, part->notes[k]);
            }
        }
    }
    g_ptr_array_sort(counts, compare_counts);
    for (guint i = 0; i < counts->len; i++) {
        const Pb__RuleChangeCount *count = counts->pdata[i];
        json_array_append_new(changes, json_pack("{s:o, s:o, s:I, s:I}", "spoke", json_text(count->spoke), "table",
                                                 json_text(count->table), "arrive", (json_int_t)count->arriving,
                                                 "leave", (json_int_t)count->leaving));
    }
    return json_pack("{s:o, s:o, s:o*}", "changes", changes, "notes", json_texts((char **)notes->pdata, notes->len),
                     "adds_a_source", adds_tables ? json_true() : NULL);
}

static void append_notes(GString *text, const json_t *report)
{
    JSON_FOR_EACH (note, json_object_get(report, "notes")) {
        text_append_line(text, "%s", json_string_value(note));
    }
}

static void append_dry_run(GString *text, const json_t *report)
{
    const json_t *changes = json_object_get(report, "changes");
    g_autoptr(TextTable) grid = text_table_new("llrr", "SPOKE", "TABLE", "ARRIVE", "LEAVE", NULL);

    JSON_FOR_EACH (change, changes) {
        text_table_add_members(grid, change, "spoke", "table", "arrive", "leave", NULL);
    }
    if (json_array_size(changes) > 0) {
        text_table_append_to(grid, text);
    } else if (!json_true_at(report, "adds_a_source")) {
        text_append_line(text, "no row would arrive or leave");
    }
    append_notes(text, report);
}

static void append_result(GString *text, const json_t *report)
{
    append_notes(text, report);
    text_append_line(text,
                     "the hub has reloaded its configuration; `trailhub wait` waits until the spokes have applied it");
}

static void show_scripts(const GPtrArray *parts)
{
    for (guint i = 0; i < parts->len; i++) {
        const Pb__Assessment *part = parts->pdata[i];
        if (part->sql[0] != '\0') {
            printf("-- source %s\n%s", part->source, part->sql);
        }
    }
}

bool command_reload(const Invocation *invocation, GError **error)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(message_free);
    Pb__Reload request = PB__RELOAD__INIT;

    request.dry_run = invocation->dry_run;
    const Exchange exchange = {REQUEST(RELOAD, reload, &request), .timeout_ms = invocation->timeout_ms,
                               .part = PB__FRAME__BODY_ASSESSMENT, .parts = parts};
    if (!client_collect(invocation->config, exchange, error)) {
        if (!invocation->json) {
            show_scripts(parts);
        }
        return false;
    }
    g_autoptr(json_t) report = describe_parts(parts);
    json_t *notes = json_object_get(report, "notes");
    g_autoptr(json_t) result =
        json_pack("{s:b, s:O*}", "reloaded", true, "notes", json_array_size(notes) > 0 ? notes : NULL);

    report_print(invocation->dry_run ? report : result, invocation->json,
                 invocation->dry_run ? append_dry_run : append_result);
    return true;
}
