/* The latest lines of the log, for each role of a process, in a bounded amount of memory. Not thread-safe. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef enum {
    LEVEL_INFO,
    LEVEL_WARNING, /* passes by itself */
    LEVEL_ERROR,
} LogLevel;

typedef struct {
    int64_t time_us;
    LogLevel level;
    char text[]; /* what follows the role's name, with any hints, as in an error */
} LogEvent;

typedef struct LogHistory LogHistory;

enum {
    LOG_HISTORY_EVENTS = 100 /* the most that one reading gives */
};

LogHistory *log_history_new(void);
void log_history_free(LogHistory *history);

/* Of a long text it keeps the start and the end. What is not of one role, such as "trailhub", is kept for all. */
void log_history_add(LogHistory *history, const char *who, int64_t time_us, LogLevel level, const char *text);
/* An array that owns copies of the latest Events, oldest first; unless `about` is NULL, of those that name that role.
 */
GPtrArray *log_history_read(const LogHistory *history, const char *who, const char *about);
void log_history_forget(LogHistory *history, const char *who);
