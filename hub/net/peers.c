#include "hub/net/peers.h"

#include "base/log.h"
#include "hub/commands/agent_command.h"
#include "hub/commands/operator_request.h"
#include "hub/commands/reload.h"
#include "hub/commands/verify.h"
#include "hub/commands/wait.h"
#include "hub/net/agent_connection.h"
#include "hub/net/connection_limit.h"
#include "hub/status/status.h"
#include "net/replies.h"

enum {
    MOST_UNIDENTIFIED = 1024, /* connections; more if needed for all agents to reconnect at once */
    SPARE_UNIDENTIFIED = 16,
    CERTIFICATE_CHECK_MS = 60000,
    REFUSAL_PERIOD_MS = 10000,
    REFUSALS_PER_PERIOD = 20
};

struct Peers {
    HubState *hub;
    GHashTable *all;
    ConnectionLimit *limit;
    Alarm *certificate_check;
    GHashTable *logged_refusals; /* in the present period, which began with the first of them */
    unsigned unlogged_refusals;
    Alarm *period_end;
};

typedef struct {
    Peers *peers;
    Connection *conn;
    LimitEntry *limited; /* NULL once it is admitted */
    char *who;           /* its address, and its role and name once they are known */
    PeerCertificate certificate;
    AgentConnection *agent; /* unless it is the operator or a guest */
    bool has_requested;     /* for the operator */
} Peer;

static void on_opened(void *context, Connection *conn)
{
    Peer *peer = context;
    const Identity *identity = connection_peer(conn);
    g_autofree char *address = peer->who;
    g_autofree char *words = identity_words(identity);
    g_autoptr(GError) failure = NULL;

    peer->who = g_strdup_printf("%s at %s", words, address);
    /* A guest stays under the connection limit, which also bounds its time. */
    if (identity->role == ROLE_GUEST) {
        return;
    }
    if (!hub_certs_check_and_renew(peer->peers->hub->certs, conn, &peer->certificate, &failure) ||
        (identity->role != ROLE_OPERATOR &&
         (peer->agent = agent_connection_admit(peer->peers->hub, conn, &failure)) == NULL)) {
        connection_refuse(conn, failure);
        return;
    }
    g_clear_pointer(&peer->limited, connection_limit_leave);
    if (peer->agent != NULL) {
        log_info("hub", "is connected to %s", peer->who);
    }
}

static void check_certificates(void *context)
{
    Peers *peers = context;
    GHashTableIter each;

    hub_certs_renew_own(peers->hub->certs);
    g_hash_table_iter_init(&each, peers->all);
    for (Peer *peer = NULL; g_hash_table_iter_next(&each, (void **)&peer, NULL);) {
        g_autoptr(GError) failure = NULL;
        if (peer->limited == NULL &&
            !hub_certs_check_and_renew(peers->hub->certs, peer->conn, &peer->certificate, &failure)) {
            connection_refuse(peer->conn, failure);
        }
    }
    alarm_set(peers->certificate_check, CERTIFICATE_CHECK_MS);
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
    alarm_wake(peer->peers->certificate_check);
    return true;
}

static void take_revocation(const Peer *peer, Pb__Revocation *request)
{
    const HubState *hub = peer->peers->hub;
    g_autoptr(GError) failure = NULL;

    if (hub_certs_revoke(hub->certs, hub->config, request, &failure)) {
        CONNECTION_SEND(peer->conn, REVOCATION, revocation, request);
    }
    if (failure == NULL && request->retire && hub_state_spoke(hub, request->node->name) != NULL) {
        error_set(&failure, ERROR_PROBLEM, "spoke %s can no longer connect, but the hub still keeps a trail for it",
                  request->node->name);
        error_hint(&failure, "remove it from the hub's configuration, and run: trailhub reload");
    }
    verdict_send(peer->conn, failure);
    check_certificates(peer->peers);
}

static bool take_from_operator(Peer *peer, const Pb__Frame *frame, GError **error)
{
    HubState *hub = peer->peers->hub;

    if (frame->body_case == PB__FRAME__BODY_REVOCATION) {
        take_revocation(peer, frame->revocation);
        return true;
    }
    if (frame->body_case == PB__FRAME__BODY_STATUS_REQUEST) {
        g_autoptr(Pb__Status) status = status_make(hub, frame->status_request);
        CONNECTION_SEND(peer->conn, STATUS, status, status);
        return true;
    }
    if (peer->has_requested) {
        return error_set(error, ERROR_PROBLEM, "a connection may have only one wait, verify or reload");
    }
    peer->has_requested = true;
    if (frame->body_case == PB__FRAME__BODY_WAIT) {
        hub_wait_start(hub, peer->conn, frame->wait);
    } else if (frame->body_case == PB__FRAME__BODY_VERIFY) {
        hub_verify_start(hub, peer->conn, frame->verify);
    } else if (frame->body_case == PB__FRAME__BODY_AGENT_REQUEST) {
        agent_command_start(hub, peer->conn, frame->agent_request);
    } else if (frame->body_case == PB__FRAME__BODY_RELOAD) {
        reload_start(hub, peer->conn, frame->reload->dry_run);
    } else {
        return connection_unexpected(frame, error);
    }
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
    return role == ROLE_OPERATOR ? take_from_operator(peer, frame, error)
                                 : agent_connection_take(peer->agent, frame, error);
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
    requests_abandon(peer->peers->hub, peer->conn);
    g_clear_pointer(&peer->limited, connection_limit_leave);
    X509_free(peer->certificate.renewal);
    g_hash_table_remove(peer->peers->all, peer);
    connection_close(peer->conn);
    connection_unref(peer->conn);
    g_free(peer->who);
    g_free(peer);
}

static void end_refusal_period(void *context)
{
    Peers *peers = context;

    if (peers->unlogged_refusals > 0) {
        log_info("hub", "has left %u more refusals out of this log", peers->unlogged_refusals);
    }
    peers->unlogged_refusals = 0;
    g_hash_table_remove_all(peers->logged_refusals);
}

/* A stranger must not be able to fill the disk. So each period logs only a few refusals, and none of them twice. */
static void log_refusal(Peers *peers, const char *what, const GError *cause)
{
    const guint count = g_hash_table_size(peers->logged_refusals);

    if (count == 0) {
        alarm_set(peers->period_end, REFUSAL_PERIOD_MS);
    }
    if (count < REFUSALS_PER_PERIOD &&
        g_hash_table_add(peers->logged_refusals, g_strconcat(what, cause->message, NULL))) {
        log_error("hub", what, cause);
    } else {
        peers->unlogged_refusals++;
    }
}

static void end_peer(void *context, const GError *cause)
{
    Peer *peer = context;
    g_autofree char *what =
        g_strdup_printf("%s %s", peer->agent != NULL ? "has lost its connection to" : "refused", peer->who);

    if (!error_is(cause, ERROR_RETRY)) {
        log_refusal(peer->peers, what, cause);
    } else if (peer->agent != NULL) {
        log_error("hub", what, cause);
    }
    peer_free(peer);
}

static void on_closed(void *context, Connection *conn G_GNUC_UNUSED, const GError *cause)
{
    end_peer(context, cause);
}

/* A peer with a revoked certificate must not affect `status` or `wait`. */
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
    peer->limited = connection_limit_enter(peers->limit, address, peer);
    peer->conn = connection_accept(peers->hub->loop, hub_certs_tls(peers->hub->certs), fd, &handlers, peer);
    g_hash_table_add(peers->all, peer);
}

Peers *peers_new(HubState *hub)
{
    const unsigned most =
        (unsigned)MAX(MOST_UNIDENTIFIED, hub->spoke_count + 2 * hub->source_count + SPARE_UNIDENTIFIED);
    Peers *peers = g_new(Peers, 1);

    *peers = (Peers){hub, g_hash_table_new(NULL, NULL), connection_limit_new(hub->loop, most, GREETING_MS, end_peer),
                     .certificate_check = alarm_new(hub->loop, check_certificates, peers)};
    peers->logged_refusals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    peers->period_end = alarm_new(hub->loop, end_refusal_period, peers);
    alarm_set(peers->certificate_check, CERTIFICATE_CHECK_MS);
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
    alarm_free(peers->certificate_check);
    connection_limit_free(peers->limit);
    end_refusal_period(peers);
    g_hash_table_unref(peers->logged_refusals);
    alarm_free(peers->period_end);
    g_free(peers);
}
