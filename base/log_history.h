/* The latest lines of the log, for each role of a process, in a bounded amount of memory. Not thread-safe. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef enum {
    LEVEL_INFO,
    LEVEL_WARNING, /* goes away by itself */
    LEVEL_ERROR,
} LogLevel;

typedef struct {
    int64_t time_us;
    LogLevel level;
    char text[]; /* without the role's name; may have hints, as an error does */
} LogEvent;

typedef GHashTable LogHistory; /* from a role to its events */

enum {
    LOG_HISTORY_EVENTS = 100 /* the most that one reading gives */
};

LogHistory *log_history_new(void);

/* Keeps only the start and the end of a long text. If `who` is not a role, such as "trailhub", the event is shown for
 * every role. */
void log_history_add(LogHistory *history, const char *who, int64_t time_us, LogLevel level, const char *text);
/* An array that owns copies of the latest LogEvents, oldest first. If `about` is not NULL, it has only the events that
 * mention that role. */
GPtrArray *log_history_read(LogHistory *history, const char *who, const char *about);
void log_history_forget(LogHistory *history, const char *who);
