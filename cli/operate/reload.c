#include "base/text.h"
#include "cli/common/client.h"
#include "cli/common/command.h"
#include "cli/common/json.h"
#include "cli/common/text_table.h"

#include <inttypes.h>
#include <stdio.h>

static int compare_shifts(const void *left, const void *right)
{
    const Pb__RuleChangeCount *first = *(const Pb__RuleChangeCount *const *)left;
    const Pb__RuleChangeCount *second = *(const Pb__RuleChangeCount *const *)right;
    const int by_spoke = strcmp(first->spoke, second->spoke);

    return by_spoke != 0 ? by_spoke : strcmp(first->table, second->table);
}

static char *as_json(const GPtrArray *rule_changes, const GPtrArray *notes)
{
    g_autoptr(json_t) report =
        json_pack("{s:[], s:o}", "changes", "notes", json_texts((char **)notes->pdata, notes->len));

    for (guint i = 0; i < rule_changes->len; i++) {
        const Pb__RuleChangeCount *shift = rule_changes->pdata[i];
        json_array_append_new(json_object_get(report, "changes"),
                              json_pack("{s:o, s:o, s:I, s:I}", "spoke", json_text(shift->spoke), "table",
                                        json_text(shift->table), "arrive", (json_int_t)shift->arriving, "leave",
                                        (json_int_t)shift->leaving));
    }
    return json_document(report);
}

static char *as_text(const GPtrArray *rule_changes, const GPtrArray *notes)
{
    g_autoptr(TextTable) grid = text_table_new("llrr");
    GString *text = g_string_new(rule_changes->len > 0 ? "" : "no row would arrive or leave\n");

    if (rule_changes->len > 0) {
        text_table_add_texts(grid, "SPOKE", "TABLE", "ARRIVE", "LEAVE", NULL);
    }
    for (guint i = 0; i < rule_changes->len; i++) {
        const Pb__RuleChangeCount *shift = rule_changes->pdata[i];
        text_table_add(grid, "%s", shift->spoke);
        text_table_add(grid, "%s", shift->table);
        text_table_add(grid, "%" PRIu64, shift->arriving);
        text_table_add(grid, "%" PRIu64, shift->leaving);
    }
    text_table_append_to(grid, text);
    for (guint i = 0; i < notes->len; i++) {
        text_append_line(text, "%s", (const char *)notes->pdata[i]);
    }
    return g_string_free(text, FALSE);
}

static void show_shifts(const Invocation *invocation, const GPtrArray *parts)
{
    g_autoptr(GPtrArray) rule_changes = g_ptr_array_new();
    g_autoptr(GPtrArray) notes = g_ptr_array_new();

    for (guint i = 0; i < parts->len; i++) {
        const Pb__Assessment *part = ((const Pb__Frame *)parts->pdata[i])->assessment;
        for (size_t k = 0; k < part->n_rule_changes; k++) {
            g_ptr_array_add(rule_changes, part->rule_changes[k]);
        }
        for (size_t k = 0; k < part->n_notes; k++) {
            if (!g_ptr_array_find_with_equal_func(notes, part->notes[k], g_str_equal, NULL)) {
                g_ptr_array_add(notes, part->notes[k]);
            }
        }
    }
    g_ptr_array_sort(rule_changes, compare_shifts);
    g_autofree char *text = (invocation->json ? as_json : as_text)(rule_changes, notes);
    (void)fputs(text, stdout);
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
    if (!client_collect(invocation->config, &frame, invocation->timeout_ms, PB__FRAME__BODY_ASSESSMENT, parts, error)) {
        if (!invocation->json) {
            show_scripts(parts);
        }
        return false;
    }
    if (invocation->dry_run) {
        show_shifts(invocation, parts);
    } else {
        puts(invocation->json ? "{\"reloaded\": true}"
                              : "the hub has taken up its file; `trailhub wait` returns once the spokes have followed");
    }
    return true;
}
