/* The latest lines of the log, for each role of a process, in a bounded amount of memory. Not thread-safe. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef enum {
    LEVEL_INFO,
    LEVEL_WARNING, /* passes by itself */
    LEVEL_ERROR,
} Level;

typedef struct {
    int64_t time_us;
    Level level;
    char text[]; /* what follows the role's name, with any hints, as in an error */
} Event;

typedef struct Journal Journal;

enum {
    JOURNAL_EVENTS = 100 /* the most that one reading gives */
};

Journal *journal_new(void);
void journal_free(Journal *journal);

/* Of a long text it keeps the start and the end. What is not of one role, such as "trailhub", is kept for all. */
void journal_add(Journal *journal, const char *who, int64_t time_us, Level level, const char *text);
/* An array that owns copies of the latest Events, oldest first; unless `about` is NULL, of those that name that role.
 */
GPtrArray *journal_read(const Journal *journal, const char *who, const char *about);
void journal_forget(Journal *journal, const char *who);
