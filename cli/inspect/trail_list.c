#include "base/text.h"
#include "cli/common/text_table.h"
#include "cli/inspect/local_trails.h"
#include "trail/dump_reader.h"

#include <stdio.h>

/* NULL if the trail has no such position. */
static json_t *end_json(const Position *position)
{
    return position->sequence != 0 ? position_json(position) : NULL;
}

static json_t *describe(const LocalTrail *trail)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(DumpReader) reader = dump_reader_open(trail->path, &failure);
    DumpSummary summary = {0};
    const bool is_intact = reader != NULL && dump_reader_summarize(reader, &summary, &failure);

    return json_pack("{s:s, s:o, s:o, s:o, s:I, s:I, s:o?, s:o?, s:o*}", "kind", trail->kind, "name",
                     json_text(trail->name), "source", json_text(trail->source), "path", json_text(trail->path),
                     "segments", (json_int_t)summary.segments, "bytes", (json_int_t)summary.bytes, "first",
                     end_json(&summary.first), "last", end_json(&summary.last), "error",
                     is_intact ? NULL : json_text(failure->message));
}

static void add_end(TextTable *grid, const json_t *end)
{
    const char *time = json_text_at(end, "time");

    text_table_add_members(grid, end, "position", NULL);
    text_table_add(grid, "%.*s%s", (int)strlen("2000-01-01T00:00:00"), time != NULL ? time : "-",
                   time != NULL ? "Z" : "");
}

static char *as_text(const json_t *trails, const char *data_dir)
{
    g_autoptr(TextTable) grid =
        text_table_new("llrrllll", "TRAIL", "SOURCE", "SEGMENTS", "SIZE", "FIRST", "AT", "LAST", "AT", NULL);
    g_autoptr(GString) errors = g_string_new(NULL);

    if (json_array_size(trails) == 0) {
        return g_strdup_printf("%s has no such trails; they are on the hosts of the captures and the hub\n", data_dir);
    }
    JSON_FOR_EACH (trail, trails) {
        g_autofree char *size = text_size((uint64_t)json_int_at(trail, "bytes"));
        text_table_add(grid, "%s %s", json_text_at(trail, "kind"), json_text_at(trail, "name"));
        text_table_add_members(grid, trail, "source", "segments", NULL);
        text_table_add(grid, "%s", size);
        add_end(grid, json_object_get(trail, "first"));
        add_end(grid, json_object_get(trail, "last"));
        if (json_text_at(trail, "error") != NULL) {
            g_string_append_printf(errors, "\n%s\n", json_text_at(trail, "error"));
        }
    }
    GString *text = g_string_new(NULL);
    text_table_append_to(grid, text);
    return g_string_free(g_string_append(text, errors->str), FALSE);
}

bool command_trail_list(const Invocation *invocation, GError **error)
{
    g_autoptr(GPtrArray) trails = local_trails_list(invocation, error);
    g_autoptr(json_t) root = json_pack("{s:[]}", "trails");
    json_t *described = json_object_get(root, "trails");
    bool is_intact = true;

    if (trails == NULL) {
        return false;
    }
    for (guint i = 0; i < trails->len; i++) {
        json_t *trail = describe(trails->pdata[i]);
        is_intact = is_intact && json_text_at(trail, "error") == NULL;
        json_array_append_new(described, trail);
    }
    g_autofree char *text = invocation->json ? json_document(root) : as_text(described, invocation->config->data_dir);
    (void)fputs(text, stdout);
    return is_intact;
}
