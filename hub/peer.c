#include "hub/peer.h"

#include "base/log.h"
#include "hub/agent.h"
#include "hub/commander.h"
#include "hub/lobby.h"
#include "hub/refusals.h"

/* Room for all agents to return together. */
enum {
    LOBBY_PLACES = 1024,
    LOBBY_SPARE = 16
};

enum {
    ROUND_MS = 60000
};

struct Peers {
    Estate *estate;
    Warden *warden;
    const ReloadHost *host;
    Alarm *round; /* of the links' certificates */
    GHashTable *all;
    Lobby *lobby;
    Refusals *refusals;
};

typedef struct {
    Peers *peers;
    Link *link;
    Place *place; /* until it is admitted */
    char *who;    /* its address, and its role and name once they are known */
    Pass pass;
    Agent *agent;        /* for a capture or a spoke */
    Commander commander; /* for the operator */
} Peer;

static void on_opened(void *context, Link *link)
{
    Peer *peer = context;
    const Identity *identity = link_peer(link);
    g_autofree char *address = peer->who;
    g_autofree char *words = identity_words(identity);
    g_autoptr(GError) failure = NULL;

    peer->who = g_strdup_printf("%s at %s", words, address);
    /* A guest keeps its place in the lobby, which bounds its stay. */
    if (identity->role == ROLE_GUEST) {
        return;
    }
    if (!warden_review(peer->peers->warden, link, &peer->pass, &failure) ||
        (identity->role != ROLE_OPERATOR && (peer->agent = agent_admit(peer->peers->estate, link, &failure)) == NULL)) {
        link_refuse(link, failure);
        return;
    }
    g_clear_pointer(&peer->place, lobby_leave);
    if (peer->agent != NULL) {
        log_info("hub", "has a link to %s", peer->who);
    }
}

static void make_round(void *context)
{
    Peers *peers = context;
    GHashTableIter each;

    warden_review_own(peers->warden);
    g_hash_table_iter_init(&each, peers->all);
    for (Peer *peer = NULL; g_hash_table_iter_next(&each, (void **)&peer, NULL);) {
        g_autoptr(GError) failure = NULL;
        if (peer->place == NULL && !warden_review(peers->warden, peer->link, &peer->pass, &failure)) {
            link_refuse(peer->link, failure);
        }
    }
    alarm_set(peers->round, ROUND_MS);
}

static bool take_enrolment(const Peer *peer, const Pb__Frame *frame, GError **error)
{
    Identity identity;

    if (frame->body_case != PB__FRAME__BODY_ENROLMENT) {
        return error_set(error, ERROR_PROBLEM, "a peer without a certificate may only enrol");
    }
    if (!warden_enrol(peer->peers->warden, peer->link, frame->enrolment, &identity, error)) {
        return false;
    }
    g_autofree char *words = identity_words(&identity);
    log_info("hub", "has enrolled the %s as %s", peer->who, words);
    link_dismiss(peer->link);
    alarm_wake(peer->peers->round);
    return true;
}

static bool on_received(void *context, Link *link, Pb__Frame *frame, GError **error)
{
    Peer *peer = context;
    const Role role = link_peer(link)->role;

    if (role == ROLE_GUEST) {
        return take_enrolment(peer, frame, error);
    }
    if (frame->body_case == PB__FRAME__BODY_INSTALLED) {
        warden_take_installed(peer->peers->warden, link, &peer->pass);
        return true;
    }
    if (role != ROLE_OPERATOR) {
        return agent_take(peer->agent, frame, error);
    }
    const bool is_taken = commander_take(&peer->commander, frame, error);
    if (frame->body_case == PB__FRAME__BODY_REVOCATION) {
        make_round(peer->peers);
    }
    return is_taken;
}

static void on_drained(void *context, Link *link G_GNUC_UNUSED)
{
    const Peer *peer = context;

    if (peer->agent != NULL) {
        agent_pump(peer->agent);
    }
}

static void peer_free(Peer *peer)
{
    g_clear_pointer(&peer->agent, agent_free);
    commander_clear(&peer->commander);
    g_clear_pointer(&peer->place, lobby_leave);
    pass_clear(&peer->pass);
    g_hash_table_remove(peer->peers->all, peer);
    link_close(peer->link);
    link_unref(peer->link);
    g_free(peer->who);
    g_free(peer);
}

static void end_peer(void *context, const GError *cause)
{
    Peer *peer = context;
    g_autofree char *what =
        g_strdup_printf("%s %s", peer->agent != NULL ? "has lost its link to" : "refused", peer->who);

    if (!error_is(cause, ERROR_RETRY)) {
        refusals_log(peer->peers->refusals, what, cause);
    } else if (peer->agent != NULL) {
        log_error("hub", what, cause);
    }
    peer_free(peer);
}

static void on_closed(void *context, Link *link G_GNUC_UNUSED, const GError *cause)
{
    end_peer(context, cause);
}

/* A revoked certificate must have no say in `status` or `wait`. */
static void on_mismatched(void *context, Link *link, const GError *cause)
{
    const Peer *peer = context;
    g_autoptr(GError) failure = NULL;

    if (link_peer(link)->role != ROLE_GUEST && warden_check(peer->peers->warden, link, &failure)) {
        estate_note_mismatch(peer->peers->estate, link_peer(link), cause);
    }
}

void peers_accept(void *context, evutil_socket_t fd, const char *address)
{
    static const LinkHandlers handlers = {on_opened, on_received, on_drained, on_closed, on_mismatched};
    Peers *peers = context;
    Peer *peer = g_new(Peer, 1);

    *peer = (Peer){.peers = peers, .who = g_strdup(address)};
    peer->place = lobby_enter(peers->lobby, address, peer);
    peer->link = link_accept(peers->estate->loop, warden_tls(peers->warden), fd, &handlers, peer);
    peer->commander = (Commander){peers->estate, peers->warden, peers->host, .link = peer->link};
    g_hash_table_add(peers->all, peer);
}

Peers *peers_new(Estate *estate, Warden *warden, const ReloadHost *host)
{
    const unsigned places = (unsigned)MAX(LOBBY_PLACES, estate->spoke_count + estate->source_count + LOBBY_SPARE);
    Peers *peers = g_new(Peers, 1);

    *peers = (Peers){estate,
                     warden,
                     host,
                     alarm_new(estate->loop, make_round, peers),
                     g_hash_table_new(NULL, NULL),
                     lobby_new(estate->loop, places, GREETING_MS, end_peer),
                     refusals_new(estate->loop)};
    alarm_set(peers->round, ROUND_MS);
    return peers;
}

void peers_follow_file(Peers *peers)
{
    GHashTableIter each;

    g_hash_table_iter_init(&each, peers->all);
    for (Peer *peer = NULL; g_hash_table_iter_next(&each, (void **)&peer, NULL);) {
        g_autoptr(GError) failure = NULL;
        if (peer->agent != NULL && !agent_follow_file(peer->agent, &failure)) {
            g_clear_pointer(&peer->agent, agent_free);
            link_refuse(peer->link, failure);
        }
    }
}

void peers_free(Peers *peers)
{
    g_list_free_full(g_hash_table_get_keys(peers->all), (GDestroyNotify)peer_free);
    g_hash_table_unref(peers->all);
    alarm_free(peers->round);
    lobby_free(peers->lobby);
    refusals_free(peers->refusals);
    g_free(peers);
}
