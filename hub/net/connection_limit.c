#include "hub/net/connection_limit.h"

#include "base/clock.h"

/* The guests from one address. */
typedef struct {
    char *address;
    unsigned count;
} Party;

struct LimitEntry {
    ConnectionLimit *limit;
    void *guest;
    Party *party;
    int64_t deadline_ms;
    GList turn;
};

struct ConnectionLimit {
    unsigned places;
    int64_t stay_ms;
    Expeller expel;
    GQueue taken; /* of Places, oldest first */
    GHashTable *parties;
    Alarm *expiry;
};

static void expel(const LimitEntry *place, const char *reason)
{
    g_autoptr(GError) cause = NULL;

    error_set(&cause, ERROR_PROBLEM, "%s", reason);
    place->limit->expel(place->guest, cause);
}

static void on_expiry(void *context)
{
    ConnectionLimit *limit = context;

    for (const LimitEntry *oldest = NULL; (oldest = g_queue_peek_head(&limit->taken)) != NULL;) {
        if (oldest->deadline_ms > clock_ms()) {
            alarm_set(limit->expiry, clock_until(oldest->deadline_ms));
            return;
        }
        expel(oldest, "it has taken too long to say who it is");
    }
}

static void make_room(const ConnectionLimit *limit)
{
    const LimitEntry *chosen = limit->taken.head->data;

    for (const GList *each = limit->taken.head; each != NULL; each = each->next) {
        const LimitEntry *place = each->data;
        chosen = place->party->count > chosen->party->count ? place : chosen;
    }
    expel(chosen, "too many connections have yet to say who they are");
}

ConnectionLimit *connection_limit_new(Loop *loop, unsigned places, int64_t stay_ms, Expeller expeller)
{
    const long share = sysconf(_SC_OPEN_MAX) / 4;
    ConnectionLimit *limit = g_new(ConnectionLimit, 1);

    *limit = (ConnectionLimit){
        .places = share > 0 && share < places ? (unsigned)share : places,
        .stay_ms = stay_ms,
        .expel = expeller,
        .parties = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .expiry = alarm_new(loop, on_expiry, limit),
    };
    return limit;
}

void connection_limit_free(ConnectionLimit *limit)
{
    while (limit->taken.length > 0) {
        expel(limit->taken.head->data, "the hub shuts down");
    }
    g_hash_table_unref(limit->parties);
    alarm_free(limit->expiry);
    g_free(limit);
}

LimitEntry *connection_limit_enter(ConnectionLimit *limit, const char *address, void *guest)
{
    if (limit->taken.length == limit->places) {
        make_room(limit);
    }
    if (limit->taken.length == 0) {
        alarm_set(limit->expiry, limit->stay_ms);
    }
    Party *party = g_hash_table_lookup(limit->parties, address);
    if (party == NULL) {
        party = g_new(Party, 1);
        *party = (Party){g_strdup(address), 0};
        g_hash_table_insert(limit->parties, party->address, party);
    }
    party->count++;
    LimitEntry *place = g_new(LimitEntry, 1);
    *place = (LimitEntry){limit, guest, party, clock_ms() + limit->stay_ms, {.data = place}};
    g_queue_push_tail_link(&limit->taken, &place->turn);
    return place;
}

void connection_limit_leave(LimitEntry *place)
{
    if (--place->party->count == 0) {
        g_hash_table_remove(place->limit->parties, place->party->address);
    }
    g_queue_unlink(&place->limit->taken, &place->turn);
    g_free(place);
}
