#include "base/log_line.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

char *log_line_text(const char *who, int64_t time_us, const char *text)
{
    g_autofree char *time = text_time(time_us, ' ');

    return g_strjoin(" ", time, who, text, NULL);
}

json_t *log_line_json(const char *who, int64_t time_us, LogLevel level, const char *text)
{
    static const char *const levels[] = {[LEVEL_INFO] = "info", [LEVEL_WARNING] = "warning", [LEVEL_ERROR] = "error"};
    g_autofree char *time = text_time(time_us, 'T');
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_auto(GStrv) lines = error_split(valid);
    const char *space = strchr(who, ' ');
    json_t *hints = json_array();

    for (size_t i = 1; lines[i] != NULL; i++) {
        json_array_append_new(hints, json_string(lines[i]));
    }
    return json_pack("{s:s, s:s, s:s%, s:s?, s:s, s:o}", "time", time, "level", levels[level], "role", who,
                     strcspn(who, " "), "name", space != NULL ? space + 1 : NULL, "message", lines[0], "hints", hints);
}
