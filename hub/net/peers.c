#include "hub/net/peers.h"

#include "base/log.h"
#include "hub/net/agent_connection.h"
#include "hub/net/connection_limit.h"
#include "hub/net/operator_connection.h"
#include "hub/net/refusal_log.h"

/* Room for all agents to return together. */
enum {
    LOBBY_PLACES = 1024,
    LOBBY_SPARE = 16
};

enum {
    ROUND_MS = 60000
};

struct Peers {
    HubState *hub;
    const ReloadHost *host;
    Alarm *round; /* of the links' certificates */
    GHashTable *all;
    ConnectionLimit *limit;
    RefusalLog *refusals;
};

typedef struct {
    Peers *peers;
    Connection *conn;
    LimitEntry *place; /* until it is admitted */
    char *who;         /* its address, and its role and name once they are known */
    PeerCertificate certificate;
    AgentConnection *agent;       /* for a capture or a spoke */
    OperatorConnection commander; /* for the operator */
} Peer;

static void on_opened(void *context, Connection *conn)
{
    Peer *peer = context;
    const Identity *identity = connection_peer(conn);
    g_autofree char *address = peer->who;
    g_autofree char *words = identity_words(identity);
    g_autoptr(GError) failure = NULL;

    peer->who = g_strdup_printf("%s at %s", words, address);
    /* A guest keeps its place in the lobby, which bounds its stay. */
    if (identity->role == ROLE_GUEST) {
        return;
    }
    if (!hub_certs_check_and_renew(peer->peers->hub->certs, conn, &peer->certificate, &failure) ||
        (identity->role != ROLE_OPERATOR &&
         (peer->agent = agent_connection_admit(peer->peers->hub, conn, &failure)) == NULL)) {
        connection_refuse(conn, failure);
        return;
    }
    g_clear_pointer(&peer->place, connection_limit_leave);
    if (peer->agent != NULL) {
        log_info("hub", "has a link to %s", peer->who);
    }
}

static void make_round(void *context)
{
    Peers *peers = context;
    GHashTableIter each;

    hub_certs_renew_own(peers->hub->certs);
    g_hash_table_iter_init(&each, peers->all);
    for (Peer *peer = NULL; g_hash_table_iter_next(&each, (void **)&peer, NULL);) {
        g_autoptr(GError) failure = NULL;
        if (peer->place == NULL &&
            !hub_certs_check_and_renew(peers->hub->certs, peer->conn, &peer->certificate, &failure)) {
            connection_refuse(peer->conn, failure);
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
    if (!hub_certs_enrol(peer->peers->hub->certs, peer->conn, frame->enrolment, &identity, error)) {
        return false;
    }
    g_autofree char *words = identity_words(&identity);
    log_info("hub", "has enrolled the %s as %s", peer->who, words);
    connection_dismiss(peer->conn);
    alarm_wake(peer->peers->round);
    return true;
}

static bool on_received(void *context, Connection *conn, Pb__Frame *frame, GError **error)
{
    Peer *peer = context;
    const Role role = connection_peer(conn)->role;

    if (role == ROLE_GUEST) {
        return take_enrolment(peer, frame, error);
    }
    if (frame->body_case == PB__FRAME__BODY_INSTALLED) {
        hub_certs_take_installed(peer->peers->hub->certs, conn, &peer->certificate);
        return true;
    }
    if (role != ROLE_OPERATOR) {
        return agent_connection_take(peer->agent, frame, error);
    }
    const bool is_taken = operator_connection_take(&peer->commander, frame, error);
    if (frame->body_case == PB__FRAME__BODY_REVOCATION) {
        make_round(peer->peers);
    }
    return is_taken;
}

static void on_drained(void *context, Connection *conn G_GNUC_UNUSED)
{
    const Peer *peer = context;

    if (peer->agent != NULL) {
        agent_connection_pump(peer->agent);
    }
}

static void peer_free(Peer *peer)
{
    g_clear_pointer(&peer->agent, agent_connection_free);
    operator_connection_clear(&peer->commander);
    g_clear_pointer(&peer->place, connection_limit_leave);
    peer_certificate_clear(&peer->certificate);
    g_hash_table_remove(peer->peers->all, peer);
    connection_close(peer->conn);
    connection_unref(peer->conn);
    g_free(peer->who);
    g_free(peer);
}

static void end_peer(void *context, const GError *cause)
{
    Peer *peer = context;
    g_autofree char *what =
        g_strdup_printf("%s %s", peer->agent != NULL ? "has lost its link to" : "refused", peer->who);

    if (!error_is(cause, ERROR_RETRY)) {
        refusal_log_add(peer->peers->refusals, what, cause);
    } else if (peer->agent != NULL) {
        log_error("hub", what, cause);
    }
    peer_free(peer);
}

static void on_closed(void *context, Connection *conn G_GNUC_UNUSED, const GError *cause)
{
    end_peer(context, cause);
}

/* A revoked certificate must have no say in `status` or `wait`. */
static void on_mismatched(void *context, Connection *conn, const GError *cause)
{
    const Peer *peer = context;
    g_autoptr(GError) failure = NULL;

    if (connection_peer(conn)->role != ROLE_GUEST && hub_certs_check(peer->peers->hub->certs, conn, &failure)) {
        agent_connection_note_mismatch(peer->peers->hub, connection_peer(conn), cause);
    }
}

void peers_accept(void *context, evutil_socket_t fd, const char *address)
{
    static const ConnectionHandlers handlers = {on_opened, on_received, on_drained, on_closed, on_mismatched};
    Peers *peers = context;
    Peer *peer = g_new(Peer, 1);

    *peer = (Peer){.peers = peers, .who = g_strdup(address)};
    peer->place = connection_limit_enter(peers->limit, address, peer);
    peer->conn = connection_accept(peers->hub->loop, hub_certs_tls(peers->hub->certs), fd, &handlers, peer);
    peer->commander = (OperatorConnection){peers->hub, peers->host, .conn = peer->conn};
    g_hash_table_add(peers->all, peer);
}

Peers *peers_new(HubState *hub, const ReloadHost *host)
{
    const unsigned places = (unsigned)MAX(LOBBY_PLACES, hub->spoke_count + hub->source_count + LOBBY_SPARE);
    Peers *peers = g_new(Peers, 1);

    *peers = (Peers){hub,
                     host,
                     alarm_new(hub->loop, make_round, peers),
                     g_hash_table_new(NULL, NULL),
                     connection_limit_new(hub->loop, places, GREETING_MS, end_peer),
                     refusal_log_new(hub->loop)};
    alarm_set(peers->round, ROUND_MS);
    return peers;
}

void peers_reconfigure(Peers *peers)
{
    GHashTableIter each;

    g_hash_table_iter_init(&each, peers->all);
    for (Peer *peer = NULL; g_hash_table_iter_next(&each, (void **)&peer, NULL);) {
        g_autoptr(GError) failure = NULL;
        if (peer->agent != NULL && !agent_connection_reconfigure(peer->agent, &failure)) {
            g_clear_pointer(&peer->agent, agent_connection_free);
            connection_refuse(peer->conn, failure);
        }
    }
}

void peers_free(Peers *peers)
{
    g_list_free_full(g_hash_table_get_keys(peers->all), (GDestroyNotify)peer_free);
    g_hash_table_unref(peers->all);
    alarm_free(peers->round);
    connection_limit_free(peers->limit);
    refusal_log_free(peers->refusals);
    g_free(peers);
}
