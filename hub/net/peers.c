#include "hub/net/peers.h"

#include "base/log.h"
#include "hub/commands/operator_request.h"
#include "hub/commands/seed.h"
#include "hub/net/agent_connection.h"
#include "hub/net/connection_limit.h"
#include "hub/net/operator_connection.h"
#include "hub/state/hub_duty.h"

enum {
    MOST_UNIDENTIFIED = 1024, /* connections; more if needed for all agents to reconnect at once */
    SPARE_UNIDENTIFIED = 16,
    CERTIFICATE_CHECK_MS = 60000,
    CONFIRMATION_CHECK_MS = 200,
    REFUSAL_PERIOD_MS = 10000,
    REFUSALS_PER_PERIOD = 20
};

struct Peers {
    HubState *hub;
    GHashTable *all;
    ConnectionLimit *limit;
    Pb__HubDuty duty;            /* as the commands were last told */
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
    AgentConnection *agent;     /* for an agent */
    OperatorConnection command; /* for the operator */
    PairLink *pair_link;        /* for a hub */
} Peer;

static bool is_site_command(const Connection *conn)
{
    return connection_peer(conn)->role == ROLE_SPOKE && connection_is_command(conn);
}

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
    /* Without a standby, TLS has refused a hub's certificate already, unless that is also meant for clients. */
    if (identity->role == ROLE_HUB && peer->peers->hub->pair != NULL) {
        g_clear_pointer(&peer->limited, connection_limit_leave);
        peer->pair_link = pair_link(peer->peers->hub->pair);
        pair_link_accept(peer->pair_link, conn);
        return;
    }
    /* A site's command stays under the limit too, and leaves the renewal of the certificate to the agent. */
    if (is_site_command(conn)) {
        if (!hub_certs_check(peer->peers->hub->certs, conn, &failure)) {
            connection_refuse(conn, failure);
        }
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
    int64_t delay_ms = CERTIFICATE_CHECK_MS;
    GHashTableIter each;

    hub_certs_renew_own(peers->hub->certs);
    g_hash_table_iter_init(&each, peers->all);
    for (Peer *peer = NULL; g_hash_table_iter_next(&each, (void **)&peer, NULL);) {
        g_autoptr(GError) failure = NULL;
        if (peer->limited != NULL || peer->pair_link != NULL ||
            hub_certs_check_and_renew(peers->hub->certs, peer->conn, &peer->certificate, &failure)) {
            continue;
        }
        /* An operator who has revoked their own certificate still has to learn whether the other hub has it. */
        if (requests_await_other_hub(peers->hub, peer->conn)) {
            delay_ms = CONFIRMATION_CHECK_MS;
        } else {
            connection_refuse(peer->conn, failure);
        }
    }
    alarm_set(peers->hub->check_certificates, delay_ms);
}

static void check_duty(void *context)
{
    Peers *peers = context;
    const Pb__HubDuty before = peers->duty;
    GHashTableIter each;

    peers->duty = hub_duty(peers->hub);
    if (peers->duty == before) {
        return;
    }
    pair_note_change(peers->hub->pair);
    g_hash_table_iter_init(&each, peers->all);
    for (Peer *peer = NULL; g_hash_table_iter_next(&each, (void **)&peer, NULL);) {
        operator_connection_take_duty(&peer->command);
    }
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
    alarm_wake(peer->peers->hub->check_certificates);
    pair_note_change(peer->peers->hub->pair);
    return true;
}

static bool on_received(void *context, Connection *conn, Pb__Frame *frame, GError **error)
{
    Peer *peer = context;
    const Role role = connection_peer(conn)->role;

    if (role == ROLE_GUEST) {
        return take_enrolment(peer, frame, error);
    }
    if (peer->pair_link != NULL) {
        return pair_link_take(peer->pair_link, conn, frame, error);
    }
    if (is_site_command(conn)) {
        return operator_connection_take(&peer->command, frame, error);
    }
    if (frame->body_case == PB__FRAME__BODY_INSTALLED) {
        hub_certs_take_installed(peer->peers->hub->certs, conn, &peer->certificate);
        return true;
    }
    return role == ROLE_OPERATOR ? operator_connection_take(&peer->command, frame, error)
                                 : agent_connection_take(peer->agent, frame, error);
}

static void on_drained(void *context, Connection *conn)
{
    const Peer *peer = context;

    if (peer->agent != NULL) {
        agent_connection_pump(peer->agent);
    } else {
        hub_seed_pump(peer->peers->hub, conn);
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

    if (peer->pair_link != NULL) {
        pair_link_lose(peer->pair_link, peer->conn, cause);
    }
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

    if (connection_peer(conn)->role != ROLE_GUEST && !connection_is_command(conn) &&
        hub_certs_check(peer->peers->hub->certs, conn, &failure)) {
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
    peer->command = (OperatorConnection){.hub = peers->hub, .conn = peer->conn};
    g_hash_table_add(peers->all, peer);
}

Peers *peers_new(HubState *hub)
{
    const unsigned most =
        (unsigned)MAX(MOST_UNIDENTIFIED, hub->spoke_count + 2 * hub->source_count + SPARE_UNIDENTIFIED);
    Peers *peers = g_new(Peers, 1);

    *peers = (Peers){hub, g_hash_table_new(NULL, NULL), connection_limit_new(hub->loop, most, GREETING_MS, end_peer),
                     .duty = hub_duty(hub)};
    hub->check_certificates = alarm_new(hub->loop, check_certificates, peers);
    hub->check_duty = alarm_new(hub->loop, check_duty, peers);
    peers->logged_refusals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    peers->period_end = alarm_new(hub->loop, end_refusal_period, peers);
    alarm_set(hub->check_certificates, CERTIFICATE_CHECK_MS);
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
    alarm_free(peers->hub->check_certificates);
    alarm_free(peers->hub->check_duty);
    connection_limit_free(peers->limit);
    end_refusal_period(peers);
    g_hash_table_unref(peers->logged_refusals);
    alarm_free(peers->period_end);
    g_free(peers);
}
