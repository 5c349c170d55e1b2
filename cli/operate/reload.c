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

static json_t *describe_dry_run(const GPtrArray *parts)
{
    g_autoptr(GPtrArray) counts = g_ptr_array_new();
    g_autoptr(GPtrArray) notes = g_ptr_array_new();
    json_t *changes = json_array();

    for (guint i = 0; i < parts->len; i++) {
        const Pb__Assessment *part = ((const Pb__Frame *)parts->pdata[i])->assessment;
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
    return json_pack("{s:o, s:o}", "changes", changes, "notes", json_texts((char **)notes->pdata, notes->len));
}

static char *as_text(const json_t *report)
{
    const json_t *changes = json_object_get(report, "changes");
    const json_t *notes = json_object_get(report, "notes");
    g_autoptr(TextTable) grid = text_table_new("llrr");
    GString *text = g_string_new(NULL);

    text_table_add_texts(grid, "SPOKE", "TABLE", "ARRIVE", "LEAVE", NULL);
    for (size_t i = 0; i < json_array_size(changes); i++) {
        text_table_add_members(grid, json_array_get(changes, i), "spoke", "table", "arrive", "leave", NULL);
    }
    if (json_array_size(changes) > 0) {
        text_table_append_to(grid, text);
    } else {
        text_append_line(text, "no row would arrive or leave");
    }
    for (size_t i = 0; i < json_array_size(notes); i++) {
        text_append_line(text, "%s", json_string_value(json_array_get(notes, i)));
    }
    return g_string_free(text, FALSE);
}

static void show_scripts(const GPtrArray *parts)
{
    for (guint i = 0; i < parts->len; i++) {
        const Pb__Assessment *part = ((const Pb__Frame *)parts->pdata[i])->assessment;
        if (part->sql[0] != '\0') {
            printf("-- source %s\n%s", part->source, part->sql);
        }
    }
    (void)fflush(stdout);
}

bool command_reload(const Invocation *invocation, GError **error)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(message_free);
    Pb__Frame frame = PB__FRAME__INIT;
    Pb__Reload request = PB__RELOAD__INIT;

    request.dry_run = invocation->dry_run;
    frame.body_case = PB__FRAME__BODY_RELOAD;
    frame.reload = &request;
    const Exchange exchange = {&frame, .timeout_ms = invocation->timeout_ms, .part = PB__FRAME__BODY_ASSESSMENT,
                               .parts = parts};
    if (!client_collect(invocation->config, exchange, error)) {
        if (!invocation->json) {
            show_scripts(parts);
        }
        return false;
    }
    if (invocation->dry_run) {
        g_autoptr(json_t) report = describe_dry_run(parts);
        report_print(report, invocation->json, as_text);
    } else {
        puts(invocation->json
                 ? "{\"reloaded\": true}"
                 : "the hub has reloaded its configuration; `trailhub wait` waits until the spokes have applied it");
    }
    return true;
}
