#include "hub/lobby.h"

#include "base/clock.h"

/* The guests from one address. */
typedef struct {
    char *address;
    unsigned count;
} Party;

struct Place {
    Lobby *lobby;
    void *guest;
    Party *party;
    int64_t deadline_ms;
    GList turn;
};

struct Lobby {
    unsigned places;
    int64_t stay_ms;
    Expeller expel;
    GQueue taken; /* of Places, oldest first */
    GHashTable *parties;
    Alarm *expiry;
};

static void expel(const Place *place, const char *reason)
{
    g_autoptr(GError) cause = NULL;

    error_set(&cause, ERROR_PROBLEM, "%s", reason);
    place->lobby->expel(place->guest, cause);
}

static void on_expiry(void *context)
{
    Lobby *lobby = context;

    for (const Place *oldest = NULL; (oldest = g_queue_peek_head(&lobby->taken)) != NULL;) {
        if (oldest->deadline_ms > clock_ms()) {
            alarm_set(lobby->expiry, clock_until(oldest->deadline_ms));
            return;
        }
        expel(oldest, "it has taken too long to say who it is");
    }
}

static void make_room(const Lobby *lobby)
{
    const Place *chosen = lobby->taken.head->data;

    for (const GList *each = lobby->taken.head; each != NULL; each = each->next) {
        const Place *place = each->data;
        chosen = place->party->count > chosen->party->count ? place : chosen;
    }
    expel(chosen, "too many connections have yet to say who they are");
}

Lobby *lobby_new(Loop *loop, unsigned places, int64_t stay_ms, Expeller expeller)
{
    const long share = sysconf(_SC_OPEN_MAX) / 4;
    Lobby *lobby = g_new(Lobby, 1);

    *lobby = (Lobby){
        .places = share > 0 && share < places ? (unsigned)share : places,
        .stay_ms = stay_ms,
        .expel = expeller,
        .parties = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .expiry = alarm_new(loop, on_expiry, lobby),
    };
    return lobby;
}

void lobby_free(Lobby *lobby)
{
    while (lobby->taken.length > 0) {
        expel(lobby->taken.head->data, "the hub shuts down");
    }
    g_hash_table_unref(lobby->parties);
    alarm_free(lobby->expiry);
    g_free(lobby);
}

Place *lobby_enter(Lobby *lobby, const char *address, void *guest)
{
    if (lobby->taken.length == lobby->places) {
        make_room(lobby);
    }
    if (lobby->taken.length == 0) {
        alarm_set(lobby->expiry, lobby->stay_ms);
    }
    Party *party = g_hash_table_lookup(lobby->parties, address);
    if (party == NULL) {
        party = g_new(Party, 1);
        *party = (Party){g_strdup(address), 0};
        g_hash_table_insert(lobby->parties, party->address, party);
    }
    party->count++;
    Place *place = g_new(Place, 1);
    *place = (Place){lobby, guest, party, clock_ms() + lobby->stay_ms, {.data = place}};
    g_queue_push_tail_link(&lobby->taken, &place->turn);
    return place;
}

void lobby_leave(Place *place)
{
    if (--place->party->count == 0) {
        g_hash_table_remove(place->lobby->parties, place->party->address);
    }
    g_queue_unlink(&place->lobby->taken, &place->turn);
    g_free(place);
}
