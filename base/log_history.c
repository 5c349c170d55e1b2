#include "base/log_history.h"

#include "base/text.h"

#include <stdbool.h>
#include <string.h>

#define HUB "hub"
#define PROCESS ""

enum {
    END_BYTES = 1 << 10,
    AGENT_BYTES = 16 << 10,
    HUB_BYTES = 1 << 20, /* it has a few lines about every agent */
};

typedef struct {
    GQueue events;
    size_t bytes;
} Ring;

static void ring_free(void *ring)
{
    g_queue_clear_full(&((Ring *)ring)->events, g_free);
    g_free(ring);
}

LogHistory *log_history_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, ring_free);
}

static size_t event_bytes(const LogEvent *event)
{
    return sizeof *event + strlen(event->text) + 1;
}

static LogEvent *event_new(int64_t time_us, LogLevel level, const char *text)
{
    g_autofree char *kept = text_ends(text, END_BYTES);
    const size_t bytes = strlen(kept) + 1;
    LogEvent *event = g_malloc(sizeof *event + bytes);

    *event = (LogEvent){time_us, level};
    memcpy(event->text, kept, bytes);
    return event;
}

void log_history_add(LogHistory *history, const char *who, int64_t time_us, LogLevel level, const char *text)
{
    const bool is_hub = strcmp(who, HUB) == 0;
    const bool is_role = is_hub || strchr(who, ' ') != NULL;
    g_autofree char *full_text = is_role ? g_strdup(text) : g_strdup_printf("notes that %s %s", who, text);
    Ring *ring = g_hash_table_lookup(history, is_role ? who : PROCESS);
    LogEvent *event = event_new(time_us, level, full_text);

    if (ring == NULL) {
        ring = g_new0(Ring, 1);
        g_hash_table_insert(history, g_strdup(is_role ? who : PROCESS), ring);
    }
    ring->bytes += event_bytes(event);
    g_queue_push_tail(&ring->events, event);
    while (ring->bytes > (is_hub ? HUB_BYTES : AGENT_BYTES)) {
        g_autofree LogEvent *oldest = g_queue_pop_head(&ring->events);
        ring->bytes -= event_bytes(oldest);
    }
}

/* The text "spoke north" does not mention "spoke n". */
static bool mentions(const char *text, const char *role)
{
    for (const char *at = strstr(text, role); at != NULL; at = strstr(at + 1, role)) {
        const char next = at[strlen(role)];
        if (!g_ascii_isalnum(next) && next != '_' && next != '-' && next != '.') {
            return true;
        }
    }
    return false;
}

static const GList *newest(LogHistory *history, const char *who)
{
    const Ring *ring = g_hash_table_lookup(history, who);

    return ring != NULL ? ring->events.tail : NULL;
}

static int64_t time_of(const GList *place)
{
    return place != NULL ? ((const LogEvent *)place->data)->time_us : INT64_MIN;
}

GPtrArray *log_history_read(LogHistory *history, const char *who, const char *about)
{
    GPtrArray *events = g_ptr_array_new_with_free_func(g_free);
    const GList *own = newest(history, who);
    const GList *shared = newest(history, PROCESS);

    while (events->len < LOG_HISTORY_EVENTS && (own != NULL || shared != NULL)) {
        const GList **later = shared == NULL || (own != NULL && time_of(own) > time_of(shared)) ? &own : &shared;
        const LogEvent *event = (*later)->data;
        if (about == NULL || mentions(event->text, about)) {
            g_ptr_array_insert(events, 0, g_memdup2(event, event_bytes(event)));
        }
        *later = (*later)->prev;
    }
    return events;
}

void log_history_forget(LogHistory *history, const char *who)
{
    g_hash_table_remove(history, who);
}
