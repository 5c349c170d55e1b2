#include "base/log.h"

#include "base/error.h"
#include "base/text.h"

#include <stdio.h>
#include <unistd.h>

#define PROGRAM "trailhub"

/* A process has one log, as it has one stderr. */
typedef struct {
    FILE *json; /* the real stderr, once `stderr` is redirected to the log; NULL if the log is text */
    GMutex lock;
    LogHistory *history;
} Log;

static Log *the_log(void)
{
    static Log log;

    return &log;
}

static LogHistory *lock_history(void)
{
    Log *log = the_log();

    g_mutex_lock(&log->lock);
    log->history = log->history != NULL ? log->history : log_history_new();
    return log->history;
}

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

static void write_entry(const char *who, LogLevel level, const char *text)
{
    const int64_t now_us = g_get_real_time();

    log_history_add(lock_history(), who, now_us, level, text);
    g_mutex_unlock(&the_log()->lock);
    if (log_is_json()) {
        json_t *object = log_line_json(who, now_us, level, text);
        g_autofree char *line = json_dumps(object, JSON_COMPACT);
        json_decref(object);
        (void)fprintf(the_log()->json, "%s\n", line);
        return;
    }
    g_autofree char *line = log_line_text(who, now_us, text);
    /* On a terminal the line may hold a progress bar, which its owner draws again. */
    (void)fprintf(stderr, "%s%s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", line);
}

void log_info(const char *who, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, text_format_printable);
    write_entry(who, LEVEL_INFO, text);
}

void log_error(const char *who, const char *what, const GError *error)
{
    g_autofree char *text = g_strconcat(what, ": ", error->message, NULL);
    write_entry(who, error_is(error, ERROR_RETRY) || error_is(error, ERROR_FULL) ? LEVEL_WARNING : LEVEL_ERROR, text);
}

void log_fatal(const GError *error)
{
    if (log_is_json()) {
        write_entry(PROGRAM, LEVEL_ERROR, error->message);
    } else {
        (void)fprintf(stderr, "%s\n", error->message);
    }
}

static ssize_t log_library_output(void *context G_GNUC_UNUSED, const char *bytes, size_t length)
{
    g_autofree char *lines = g_strstrip(g_strndup(bytes, length));
    g_autofree char *text = text_printable(lines, strlen(lines));

    if (text[0] != '\0') {
        write_entry(PROGRAM, LEVEL_WARNING, text);
    }
    return (ssize_t)length;
}

void log_use_json(void)
{
    /* libpq writes some warnings straight to stderr, such as the one about a password file's mode. */
    FILE *library_output = fopencookie(NULL, "w", (cookie_io_functions_t){.write = log_library_output});

    the_log()->json = stderr;
    if (library_output != NULL && setvbuf(library_output, NULL, _IOLBF, 0) == 0) {
        stderr = library_output;
    }
}

bool log_is_json(void)
{
    return the_log()->json != NULL;
}

GPtrArray *log_recall(const char *who, const char *about)
{
    GPtrArray *events = log_history_read(lock_history(), who, about);

    g_mutex_unlock(&the_log()->lock);
    return events;
}

void log_forget(const char *who)
{
    log_history_forget(lock_history(), who);
    g_mutex_unlock(&the_log()->lock);
}
