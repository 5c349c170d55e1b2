#include "hub/net/connection_limit.h"

#include "base/clock.h"

typedef struct {
    char *address;
    unsigned count;
} AddressCount;

struct LimitEntry {
    ConnectionLimit *limit;
    void *peer;
    AddressCount *from;
    int64_t deadline_ms;
    GList node;
};

struct ConnectionLimit {
    unsigned most;
    int64_t longest_ms;
    PeerCloser close_peer;
    GQueue entries; /* oldest first */
    GHashTable *by_address;
    Alarm *expiry;
};

static void close_entry(const LimitEntry *entry, const char *reason)
{
    g_autoptr(GError) cause = NULL;

    error_set(&cause, ERROR_PROBLEM, "%s", reason);
    entry->limit->close_peer(entry->peer, cause);
}

static void on_expiry(void *context)
{
    ConnectionLimit *limit = context;

    for (const LimitEntry *oldest = NULL; (oldest = g_queue_peek_head(&limit->entries)) != NULL;) {
        if (oldest->deadline_ms > clock_ms()) {
            alarm_set(limit->expiry, clock_until(oldest->deadline_ms));
            return;
        }
        close_entry(oldest, "it took too long to identify itself");
    }
}

static void make_room(const ConnectionLimit *limit)
{
    const LimitEntry *chosen = limit->entries.head->data;

    for (const GList *each = limit->entries.head; each != NULL; each = each->next) {
        const LimitEntry *entry = each->data;
        chosen = entry->from->count > chosen->from->count ? entry : chosen;
    }
    close_entry(chosen, "too many connections have not identified themselves yet");
}

ConnectionLimit *connection_limit_new(Loop *loop, unsigned most, int64_t longest_ms, PeerCloser close_peer)
{
    const long share = sysconf(_SC_OPEN_MAX) / 4;
    ConnectionLimit *limit = g_new(ConnectionLimit, 1);

    *limit = (ConnectionLimit){
        .most = share > 0 && share < most ? (unsigned)share : most,
        .longest_ms = longest_ms,
        .close_peer = close_peer,
        .by_address = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .expiry = alarm_new(loop, on_expiry, limit),
    };
    return limit;
}

void connection_limit_free(ConnectionLimit *limit)
{
    while (limit->entries.length > 0) {
        close_entry(limit->entries.head->data, "the hub is shutting down");
    }
    g_hash_table_unref(limit->by_address);
    alarm_free(limit->expiry);
    g_free(limit);
}

LimitEntry *connection_limit_enter(ConnectionLimit *limit, const char *address, void *peer)
{
    if (limit->entries.length == limit->most) {
        make_room(limit);
    }
    if (limit->entries.length == 0) {
        alarm_set(limit->expiry, limit->longest_ms);
    }
    AddressCount *from = g_hash_table_lookup(limit->by_address, address);
    if (from == NULL) {
        from = g_new(AddressCount, 1);
        *from = (AddressCount){g_strdup(address), 0};
        g_hash_table_insert(limit->by_address, from->address, from);
    }
    from->count++;
    LimitEntry *entry = g_new(LimitEntry, 1);
    *entry = (LimitEntry){limit, peer, from, clock_ms() + limit->longest_ms, {.data = entry}};
    g_queue_push_tail_link(&limit->entries, &entry->node);
    return entry;
}

void connection_limit_leave(LimitEntry *entry)
{
    if (--entry->from->count == 0) {
        g_hash_table_remove(entry->limit->by_address, entry->from->address);
    }
    g_queue_unlink(&entry->limit->entries, &entry->node);
    g_free(entry);
}
