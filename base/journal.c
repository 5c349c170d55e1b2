#include "base/journal.h"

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

struct Journal {
    GHashTable *rings; /* by role */
};

static void ring_free(void *ring)
{
    g_queue_clear_full(&((Ring *)ring)->events, g_free);
    g_free(ring);
}

Journal *journal_new(void)
{
    Journal *journal = g_new(Journal, 1);

    journal->rings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, ring_free);
    return journal;
}

void journal_free(Journal *journal)
{
    g_hash_table_unref(journal->rings);
    g_free(journal);
}

static size_t event_bytes(const Event *event)
{
    return sizeof *event + strlen(event->text) + 1;
}

static Event *event_new(int64_t time_us, Level level, const char *text)
{
    g_autofree char *kept = text_ends(text, END_BYTES);
    const size_t bytes = strlen(kept) + 1;
    Event *event = g_malloc(sizeof *event + bytes);

    *event = (Event){time_us, level};
    memcpy(event->text, kept, bytes);
    return event;
}

void journal_add(Journal *journal, const char *who, int64_t time_us, Level level, const char *text)
{
    const bool is_hub = strcmp(who, HUB) == 0;
    const bool is_role = is_hub || strchr(who, ' ') != NULL;
    g_autofree char *told = is_role ? g_strdup(text) : g_strdup_printf("notes that %s %s", who, text);
    Ring *ring = g_hash_table_lookup(journal->rings, is_role ? who : PROCESS);
    Event *event = event_new(time_us, level, told);

    if (ring == NULL) {
        ring = g_new0(Ring, 1);
        g_hash_table_insert(journal->rings, g_strdup(is_role ? who : PROCESS), ring);
    }
    ring->bytes += event_bytes(event);
    g_queue_push_tail(&ring->events, event);
    while (ring->bytes > (is_hub ? HUB_BYTES : AGENT_BYTES)) {
        g_autofree Event *oldest = g_queue_pop_head(&ring->events);
        ring->bytes -= event_bytes(oldest);
    }
}

/* "spoke n" is not named by "spoke north". */
static bool names(const char *text, const char *role)
{
    for (const char *at = strstr(text, role); at != NULL; at = strstr(at + 1, role)) {
        const char next = at[strlen(role)];
        if (!g_ascii_isalnum(next) && next != '_' && next != '-' && next != '.') {
            return true;
        }
    }
    return false;
}

static const GList *newest(const Journal *journal, const char *who)
{
    const Ring *ring = g_hash_table_lookup(journal->rings, who);

    return ring != NULL ? ring->events.tail : NULL;
}

static int64_t time_of(const GList *place)
{
    return place != NULL ? ((const Event *)place->data)->time_us : INT64_MIN;
}

GPtrArray *journal_read(const Journal *journal, const char *who, const char *about)
{
    GPtrArray *events = g_ptr_array_new_with_free_func(g_free);
    const GList *own = newest(journal, who);
    const GList *shared = newest(journal, PROCESS);

    while (events->len < JOURNAL_EVENTS && (own != NULL || shared != NULL)) {
        const GList **later = shared == NULL || (own != NULL && time_of(own) > time_of(shared)) ? &own : &shared;
        const Event *event = (*later)->data;
        if (about == NULL || names(event->text, about)) {
            g_ptr_array_insert(events, 0, g_memdup2(event, event_bytes(event)));
        }
        *later = (*later)->prev;
    }
    return events;
}

void journal_forget(Journal *journal, const char *who)
{
    g_hash_table_remove(journal->rings, who);
}
