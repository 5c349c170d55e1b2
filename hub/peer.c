#include "hub/peer.h"

#include "base/clock.h"
#include "base/log.h"
#include "hub/audit.h"
#include "hub/lobby.h"
#include "hub/refusals.h"
#include "hub/status.h"
#include "hub/waiter.h"
#include "proto/digest.h"
#include "proto/verdict.h"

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
    Estate *estate;
    Peers *peers;
    Link *link;
    Place *place;      /* until it is admitted */
    char *who;         /* its address, and its role and name once they are known */
    HubSource *source; /* for a capture */
    HubSpoke *spoke;   /* for a spoke, with its sender */
    TrailSender *sender;
    bool has_asked; /* for the operator: one of these, or a reload */
    Waiter *waiter;
    Audit *audit;
    Pass pass;
} Peer;

static void forget_capture(HubSource *source)
{
    if (source_is_streaming(source)) {
        source->last_streamed_ms = clock_ms();
    }
    source->link = NULL;
    source->proposing.token = 0;
    g_clear_pointer(&source->report, message_free);
    if (source->intake != NULL) {
        intake_set_link(source->intake, NULL);
    }
}

static void forget_spoke(const Estate *estate, HubSpoke *spoke)
{
    spoke->link = NULL;
    spoke->sender = NULL;
    for (size_t i = 0; i < estate->source_count; i++) {
        estate->sources[i].feeds[spoke->index].report_is_current = false;
    }
}

static bool find_trail(void *context, const Pb__Subscribe *wanted, Trail **trail, GError **error)
{
    const Peer *peer = context;
    HubSource *source = estate_source(peer->estate, wanted->source);

    if (source == NULL) {
        return error_set(error, ERROR_RETRY, "the hub has no source %s", wanted->source);
    }
    if (wanted->snapshot == 0) {
        const Position after = position_from_message(wanted->after);
        return source_find_trail(source, peer->spoke, &after, trail, error);
    }
    *trail = offers_take(source->feeds[peer->spoke->index].offers, wanted->snapshot);
    /* A spoke can see a cut a moment before the loop hears of it. */
    const uint64_t coming = source->loading.is_requested ? source->loading.snapshot : 0;
    return *trail != NULL ||
           (coming != 0 && (wanted->snapshot == coming || wanted->snapshot == digests_name(coming))) ||
           error_set(error, ERROR_RETRY, "the snapshot is gone");
}

static void welcome_capture(Peer *peer)
{
    Pb__Welcome welcome = PB__WELCOME__INIT;

    peer->source->link = peer->link;
    welcome.spec = peer->source->spec;
    LINK_SEND(peer->link, WELCOME, welcome, &welcome);
}

static void welcome_spoke(Peer *peer)
{
    static const Pb__LoadPolicy policies[] = {[LOAD_REFUSE] = PB__LOAD_POLICY__REFUSE,
                                              [LOAD_REPLACE] = PB__LOAD_POLICY__REPLACE,
                                              [LOAD_NONE] = PB__LOAD_POLICY__NONE};
    const Estate *estate = peer->estate;
    g_autofree char **sources = g_new(char *, estate->source_count);
    Pb__Welcome welcome = PB__WELCOME__INIT;

    peer->spoke->link = peer->link;
    if (peer->sender == NULL) {
        peer->spoke->sender = peer->sender = trail_sender_new(estate->loop, peer->link, "hub", find_trail, peer);
    }
    for (size_t i = 0; i < estate->source_count; i++) {
        sources[i] = estate->sources[i].config->name;
    }
    welcome.n_sources = estate->source_count;
    welcome.sources = sources;
    welcome.hub = estate->identity;
    welcome.load = policies[peer->spoke->config->load];
    LINK_SEND(peer->link, WELCOME, welcome, &welcome);
}

static bool refuse_unlisted(const Identity *identity, GError **error)
{
    error_set(error, ERROR_PROBLEM, "the hub's file has no %s %s", role_name(identity->role), identity->name);
    return error_hint(error, identity->role == ROLE_SPOKE ? "add it there, and run: trailhub reload"
                                                          : "add it there, and restart the hub");
}

static bool admit_agent(Peer *peer, const Identity *identity, GError **error)
{
    HubSource *source = identity->role == ROLE_CAPTURE ? estate_source(peer->estate, identity->name) : NULL;
    HubSpoke *spoke = identity->role == ROLE_SPOKE ? estate_spoke(peer->estate, identity->name) : NULL;

    if (source == NULL && spoke == NULL) {
        return refuse_unlisted(identity, error);
    }
    /* If the newer link won, two agents would take turns for ever. If the older one's agent has vanished, the probe
     * ends that link, and the next try gets in. */
    Link *older = source != NULL ? source->link : spoke->link;
    if (older != NULL) {
        link_probe(older);
        error_set(error, ERROR_PROBLEM, "%s %s is already connected", role_name(identity->role), identity->name);
        return error_hint(error, "run one agent for each name; if the other has just gone, this one gets in shortly");
    }
    peer->source = source;
    peer->spoke = spoke;
    return true;
}

static void on_opened(void *context, Link *link)
{
    Peer *peer = context;
    const Identity *identity = link_peer(link);
    g_autofree char *address = peer->who;
    g_autoptr(GError) failure = NULL;

    g_autofree char *words = identity_words(identity);

    peer->who = g_strdup_printf("%s at %s", words, address);
    /* A guest keeps its place in the lobby, which bounds its stay. */
    if (identity->role == ROLE_GUEST) {
        return;
    }
    if (!warden_review(peer->peers->warden, link, &peer->pass, &failure) ||
        (identity->role != ROLE_OPERATOR && !admit_agent(peer, identity, &failure))) {
        link_refuse(link, failure);
        return;
    }
    g_clear_pointer(&peer->place, lobby_leave);
    if (identity->role == ROLE_OPERATOR) {
        return;
    }
    log_info("hub", "has a link to %s", peer->who);
    (peer->source != NULL ? welcome_capture : welcome_spoke)(peer);
    estate_note_mismatch(peer->estate, identity, NULL);
    alarm_wake(peer->estate->review);
}

static void take_capture_report(HubSource *source, Pb__Report **report)
{
    const uint64_t epoch = position_from_message((*report)->position).epoch;

    if (source->report == NULL || source->report->attempt != (*report)->attempt) {
        source->turn++;
    }
    if (source_is_streaming(source)) {
        source->last_streamed_ms = clock_ms();
    }
    message_free(source->report);
    source->report = g_steal_pointer(report);
    if (epoch != 0 && epoch != source->epoch) {
        if (source->epoch != 0) {
            log_info("hub", "drops the trails of %s, whose capture has started afresh", source->config->name);
        }
        source_begin_epoch(source, epoch);
    }
    if (epoch != 0) {
        intake_set_link(source->intake, source->link);
    }
    alarm_wake(source->estate->review);
}

static void take_spoke_report(const Peer *peer, Pb__Report **report)
{
    Estate *estate = peer->estate;
    const HubSource *source = estate_source(estate, (*report)->source);

    if (source == NULL) {
        return;
    }
    Feed *feed = &source->feeds[peer->spoke->index];
    const Consumer before = feed_consumer(feed);
    message_free(feed->report);
    feed->report = g_steal_pointer(report);
    feed->report_is_current = true;
    /* A review looks at every spoke, and nearly all reports are of just one more commit. */
    if (feed_consumer(feed) != before || estate->waiters.length > 0 || feed->report->n_awaiting > 0 ||
        feed->offers->len > 0 || estate->audits.length > 0 || source->loading.wanted_since_ms != 0) {
        alarm_wake(estate->review);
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
    return true;
}

static void take_revocation(const Peer *peer, Pb__Revocation *request)
{
    g_autoptr(GError) failure = NULL;

    if (warden_revoke(peer->peers->warden, peer->estate->config, request, &failure)) {
        LINK_SEND(peer->link, REVOCATION, revocation, request);
    }
    if (failure == NULL && request->retire && estate_spoke(peer->estate, request->node->name) != NULL) {
        error_set(&failure, ERROR_PROBLEM, "spoke %s is shut out, but the hub still keeps a trail for it",
                  request->node->name);
        error_hint(&failure, "take it out of the hub's file, and run: trailhub reload");
    }
    verdict_send(peer->link, failure);
    make_round(peer->peers);
}

static bool take_petition(Peer *peer, const Pb__Frame *frame, GError **error)
{
    if (peer->has_asked) {
        return error_set(error, ERROR_PROBLEM, "a link may have only one wait, verify or reload");
    }
    peer->has_asked = true;
    switch (frame->body_case) {
    case PB__FRAME__BODY_WAIT:
        peer->waiter = waiter_new(peer->estate, peer->link, frame->wait);
        return true;
    case PB__FRAME__BODY_VERIFY:
        peer->audit = audit_new(peer->estate, peer->link, frame->verify);
        return true;
    case PB__FRAME__BODY_RELOAD:
        reload_start(peer->estate, peer->peers->host, peer->link, frame->reload->dry_run);
        return true;
    default:
        return link_unexpected(frame, error);
    }
}

static bool take_command(Peer *peer, const Pb__Frame *frame, GError **error)
{
    if (frame->body_case == PB__FRAME__BODY_REVOCATION) {
        take_revocation(peer, frame->revocation);
        return true;
    }
    if (frame->body_case == PB__FRAME__BODY_STATUS_REQUEST) {
        g_autoptr(Pb__Status) status = status_make(peer->estate);
        warden_list_expiries(peer->peers->warden, peer->estate->config, status);
        LINK_SEND(peer->link, STATUS, status, status);
        return true;
    }
    return take_petition(peer, frame, error);
}

static bool take_from_spoke(Peer *peer, Pb__Frame *frame, GError **error)
{
    switch (frame->body_case) {
    case PB__FRAME__BODY_REPORT:
        take_spoke_report(peer, &frame->report);
        return true;
    case PB__FRAME__BODY_COMPARISON:
        audits_take_comparison(peer->estate, peer->spoke, frame->comparison);
        return true;
    default:
        return trail_sender_take(peer->sender, frame, error);
    }
}

static bool take_from_capture(Peer *peer, Pb__Frame *frame, GError **error)
{
    if (frame->body_case == PB__FRAME__BODY_ASSESSMENT) {
        reload_take_assessment(peer->source, frame->assessment);
        return true;
    }
    if (frame->body_case != PB__FRAME__BODY_REPORT) {
        return link_unexpected(frame, error);
    }
    if (strcmp(frame->report->source, peer->source->config->name) != 0) {
        return error_set(error, ERROR_PROBLEM, "a capture may speak only for its own source, not for %.64s",
                         frame->report->source);
    }
    take_capture_report(peer->source, &frame->report);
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
    if (role == ROLE_OPERATOR) {
        return take_command(peer, frame, error);
    }
    return (role == ROLE_SPOKE ? take_from_spoke : take_from_capture)(peer, frame, error);
}

static void on_drained(void *context, Link *link G_GNUC_UNUSED)
{
    const Peer *peer = context;

    if (peer->sender != NULL) {
        trail_sender_pump(peer->sender);
    }
}

static bool is_agent(const Peer *peer)
{
    return peer->source != NULL || peer->spoke != NULL;
}

static void peer_free(Peer *peer)
{
    if (peer->source != NULL) {
        forget_capture(peer->source);
    }
    if (peer->spoke != NULL) {
        forget_spoke(peer->estate, peer->spoke);
    }
    if (is_agent(peer)) {
        alarm_wake(peer->estate->review);
    }
    g_clear_pointer(&peer->sender, trail_sender_free);
    g_clear_pointer(&peer->waiter, waiter_free);
    g_clear_pointer(&peer->audit, audit_free);
    reload_abandon(peer->estate, peer->link);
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
    g_autofree char *what = g_strdup_printf("%s %s", is_agent(peer) ? "has lost its link to" : "refused", peer->who);

    if (!error_is(cause, ERROR_RETRY)) {
        refusals_log(peer->peers->refusals, what, cause);
    } else if (is_agent(peer)) {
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
        estate_note_mismatch(peer->estate, link_peer(link), cause);
    }
}

void peers_accept(void *context, evutil_socket_t fd, const char *address)
{
    static const LinkHandlers handlers = {on_opened, on_received, on_drained, on_closed, on_mismatched};
    Peers *peers = context;
    Peer *peer = g_new(Peer, 1);

    *peer = (Peer){.estate = peers->estate, .peers = peers, .who = g_strdup(address)};
    peer->place = lobby_enter(peers->lobby, address, peer);
    peer->link = link_accept(peers->estate->loop, warden_tls(peers->warden), fd, &handlers, peer);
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
        if (!is_agent(peer)) {
            continue;
        }
        peer->spoke = peer->spoke != NULL ? estate_spoke(peers->estate, link_peer(peer->link)->name) : NULL;
        if (is_agent(peer)) {
            (peer->source != NULL ? welcome_capture : welcome_spoke)(peer);
            continue;
        }
        g_clear_pointer(&peer->sender, trail_sender_free);
        refuse_unlisted(link_peer(peer->link), &failure);
        link_refuse(peer->link, failure);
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
