#include "ingest/transport/olr_transport.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/findings.h"
#include "base/log.h"
#include "ingest/transport/olr_handshake.h"
#include "ingest/transport/transport_start.h"

/* A new connection would skip the message whose c_scn fell, so the stop is remembered in a file. */
static const char FELL_FLAG[] = "c_scn-fell";

enum {
    CONNECT_TIMEOUT_MS = 10000,
    CHECK_TIMEOUT_MS = 3000,
    BUSY_MS = 100,
    END_QUIET_MS = 1000,
    /* A message from further in the future shows that OpenLogReplicator has the wrong time zone. */
    CLOCK_SKEW_S = 5,
    CLOSE_QUIET_MS = 50,
    CLOSE_TIMEOUT_MS = 2000,
};

typedef struct {
    Transport base;
    TransportOptions options;
    char *address;
    OlrSession session;
    OlrSocket *socket;
    OlrSpool *spool;
    uint64_t position_after_scn;
    bool is_replaying;
    bool is_streaming; /* the stream has been good so far */
    bool has_anchor;   /* a message is durable that the next connection can be checked against */
    bool has_warned;

    FeedRecord record;
    OlrPoint position;
    OlrPoint position_before;

    int64_t quiet_since_ms; /* 0 unless the socket has been empty since the last message or CONFIRM */
    int64_t quiet_ms;       /* for how long, when it was last looked at */
    int64_t end_time_s;     /* 0 unless an end is sought */
    int64_t end_quiet_ms;   /* how much of `quiet_ms` came before that */
    int64_t message_time_s; /* of the last commit or checkpoint that came while one was */
} OlrTransport;

static char *format_address(const ConfigAddress *address)
{
    const bool is_ipv6 = strchr(address->host, ':') != NULL;

    return g_strdup_printf("%s%s%s:%u", is_ipv6 ? "[" : "", address->host, is_ipv6 ? "]" : "", address->port);
}

static bool name_server(const char *address, GError **error)
{
    return error_prefix(error, "OpenLogReplicator at %s: ", address);
}

static OlrSocket *open_socket(const ConfigFeed *feed, int64_t timeout_ms, Latch *latch, GError **error)
{
    OlrSocket *socket = olr_socket_open(&feed->address, timeout_ms, latch, error);

    if (socket == NULL && !latch_is_cancelled(latch)) {
        error_hint(error, "check that it runs, and that `address` is the \"uri\" of its network writer");
    }
    return socket;
}

static bool connect_socket(OlrTransport *self, GError **error)
{
    self->socket = open_socket(self->options.feed, CONNECT_TIMEOUT_MS, self->options.latch, error);
    return self->socket != NULL;
}

static bool start_stream(OlrTransport *self, GError **error)
{
    self->is_streaming =
        connect_socket(self, error) && olr_handshake(&self->options, self->socket, &self->session, self->spool, error);
    return self->is_streaming;
}

static void end_quiet(OlrTransport *self)
{
    self->quiet_since_ms = self->quiet_ms = self->end_quiet_ms = 0;
}

static bool send_confirmation(OlrTransport *self, const Pb__OlrRequest *request, GError **error)
{
    end_quiet(self);
    return olr_socket_send(self->socket, request, error);
}

static bool end_stall(OlrTransport *self, GError **error)
{
    if (!olr_spool_sync(self->spool, error)) {
        return false;
    }
    if (!self->session.shows_checkpoints && self->session.received.next == OLR_NEXT_ANY && !self->has_warned) {
        self->has_warned = true;
        log_info(self->options.who, "OpenLogReplicator has sent no checkpoint; add 4096 (0x1000) to \"flags\" in its "
                                    "source, or a restart may look like a gap");
    }
    const Pb__OlrRequest request = olr_session_end_stall(&self->session);
    return send_confirmation(self, &request, error);
}

/* While an end is sought, a checkpoint counts as silence unless its time shows that OpenLogReplicator is catching up.
 */
static void note_message(OlrTransport *self, const OlrDataFrame *message)
{
    const bool is_checkpoint = message->op == OLR_OP_CHECKPOINT;

    if (self->end_time_s == 0 || !(is_checkpoint || message->op == OLR_OP_COMMIT)) {
        end_quiet(self);
        return;
    }
    const int64_t time_s = olr_data_frame_time_s(message);
    if (!is_checkpoint || time_s > self->message_time_s) {
        end_quiet(self);
    }
    self->message_time_s = time_s;
    if (time_s > self->end_time_s && time_s <= g_get_real_time() / G_USEC_PER_SEC + CLOCK_SKEW_S) {
        self->end_time_s = 0;
    }
}

static bool take_frame(OlrTransport *self, Cursor body, OlrVerdict *verdict, GError **error)
{
    OlrDataFrame message;

    if (!olr_data_frame_read(body, &message, error) ||
        !olr_session_take_message(&self->session, &message, verdict, error)) {
        g_autoptr(GError) failure = NULL;
        self->is_streaming = false;
        if (self->session.has_fallen && !file_set_flag(self->options.directory, FELL_FLAG, true, &failure)) {
            log_error(self->options.who, "could not note that c_scn fell", failure);
        }
        return false;
    }
    note_message(self, &message);
    if (*verdict != OLR_NEW) {
        return true;
    }
    if (self->session.start_scn == 0) {
        self->session.start_scn = message.mark.scn - 1;
    }
    const bool had_anchor = self->has_anchor;
    self->has_anchor = true;
    return olr_spool_append(self->spool, &(OlrSpoolEntry){self->session.last, body}, error) &&
           (had_anchor || olr_spool_sync(self->spool, error));
}

static const FeedRecord *give(OlrTransport *self, Cursor text, OlrPoint point)
{
    self->position_before = self->position;
    if (olr_mark_is_before(self->position.mark, point.mark)) {
        self->position = point;
    }
    self->record =
        (FeedRecord){.value = text, .key = cursor_over(NULL, 0), .place = {self->address, "c_scn", point.mark.scn}};
    return &self->record;
}

/* Call when the socket is empty. Sets `*is_over` unless it is worth another look. */
static bool await_bytes(OlrTransport *self, int64_t deadline_ms, bool *is_over, GError **error)
{
    const int64_t now_ms = clock_ms();
    const int64_t stall_ms = olr_socket_has_part(self->socket) ? OLR_NEVER : olr_session_stall_ms(&self->session);

    self->quiet_since_ms = self->quiet_since_ms != 0 ? self->quiet_since_ms : now_ms;
    self->quiet_ms = now_ms - self->quiet_since_ms;
    if (stall_ms != OLR_NEVER && self->quiet_ms >= stall_ms) {
        return end_stall(self, error);
    }
    *is_over = now_ms >= deadline_ms;
    if (*is_over) {
        return true;
    }
    const int64_t until_ms = stall_ms != OLR_NEVER ? MIN(deadline_ms, self->quiet_since_ms + stall_ms) : deadline_ms;
    if (!olr_socket_wait(self->socket, until_ms - now_ms, error)) {
        return false;
    }
    *is_over = clock_ms() < until_ms && !olr_socket_poll(self->socket, 0);
    return true;
}

static bool read_stream(OlrTransport *self, int64_t timeout_ms, const FeedRecord **record, GError **error)
{
    const int64_t start_ms = clock_ms();
    const int64_t deadline_ms = timeout_ms == WAIT_FOREVER ? INT64_MAX : start_ms + timeout_ms;

    for (bool is_over = false; !is_over;) {
        OlrVerdict verdict = OLR_DROP;
        Cursor body;
        if (!latch_check(self->options.latch, error) || !olr_socket_take(self->socket, &body, error) ||
            !(body.failed ? await_bytes(self, deadline_ms, &is_over, error)
                          : take_frame(self, body, &verdict, error))) {
            return false;
        }
        if (verdict != OLR_DROP) {
            *record = give(self, body, self->session.received);
            return true;
        }
        is_over |= !body.failed && clock_ms() >= MAX(deadline_ms, start_ms + BUSY_MS);
    }
    return true;
}

static bool olr_next(Transport *transport, int64_t timeout_ms, const FeedRecord **record, GError **error)
{
    OlrTransport *self = (OlrTransport *)transport;
    const OlrSpoolEntry *entry = NULL;

    *record = NULL;
    if (self->is_replaying && !olr_spool_replay(self->spool, &entry, error)) {
        return false;
    }
    self->is_replaying = entry != NULL;
    if (entry != NULL) {
        *record = give(self, entry->text, entry->point);
        return true;
    }
    /* Connecting can take long, so the caller gets its turn to commit first. */
    if (self->socket == NULL && timeout_ms == 0) {
        return true;
    }
    return ((self->socket != NULL || start_stream(self, error)) && read_stream(self, timeout_ms, record, error)) ||
           name_server(self->address, error);
}

static GBytes *olr_position(Transport *transport)
{
    const OlrTransport *self = (OlrTransport *)transport;
    Pb__OlrPosition olr = PB__OLR_POSITION__INIT;
    Pb__TransportPosition position = PB__TRANSPORT_POSITION__INIT;

    olr.c_scn = self->position.mark.scn;
    olr.c_idx = self->position.mark.index;
    olr.hash = self->position.hash;
    olr.next = self->position.next;
    olr.after_scn = self->position_after_scn;
    olr.start_scn = self->session.start_scn;
    position.transport_case = PB__TRANSPORT_POSITION__TRANSPORT_OLR;
    position.olr = &olr;
    return message_pack(&position);
}

static void olr_unread(Transport *transport)
{
    OlrTransport *self = (OlrTransport *)transport;

    self->position = self->position_before;
}

static bool olr_release(Transport *transport, GBytes *position, GError **error)
{
    OlrTransport *self = (OlrTransport *)transport;
    g_autoptr(Pb__TransportPosition) released = message_unpack(
        &pb__transport_position__descriptor, g_bytes_get_data(position, NULL), g_bytes_get_size(position), error);
    Pb__OlrRequest request;

    if (released == NULL) {
        return false;
    }
    const OlrMark mark = {released->olr->c_scn, released->olr->c_idx};
    return olr_spool_release(self->spool, mark, error) &&
           (!self->is_streaming || !olr_session_release(&self->session, mark, &request) ||
            send_confirmation(self, &request, error) || name_server(self->address, error));
}

static bool olr_find_end(Transport *transport, GError **error G_GNUC_UNUSED)
{
    OlrTransport *self = (OlrTransport *)transport;

    self->end_time_s = g_get_real_time() / G_USEC_PER_SEC;
    self->end_quiet_ms = self->quiet_since_ms != 0 ? clock_ms() - self->quiet_since_ms : 0;
    return true;
}

static bool olr_has_reached_end(Transport *transport)
{
    const OlrTransport *self = (OlrTransport *)transport;

    return self->end_time_s == 0 || (self->quiet_ms - self->end_quiet_ms >= END_QUIET_MS &&
                                     !olr_session_expects_more(&self->session) && !olr_socket_has_part(self->socket));
}

/* OpenLogReplicator repeats only the end of what it has sent, so the rest is kept for the next connection. If that
 * fails, the next connection finds the gap. */
static void drain_stream(OlrTransport *self)
{
    const Pb__OlrRequest info = olr_session_greet(&self->session);
    const int64_t start_ms = clock_ms();
    bool has_asked = false;
    OlrVerdict verdict;
    Cursor body;

    for (bool goes_on = true;
         goes_on && clock_ms() - start_ms < CLOSE_TIMEOUT_MS && olr_socket_take(self->socket, &body, NULL);) {
        if (body.failed) {
            goes_on = olr_socket_poll(self->socket, CLOSE_QUIET_MS);
        } else if (!has_asked || olr_frame_is_json(body)) {
            goes_on = take_frame(self, body, &verdict, NULL);
        }
        /* INFO ends a busy stream. An idle OpenLogReplicator would answer too late, and then exit. */
        if (goes_on && !has_asked && clock_ms() - start_ms > CLOSE_QUIET_MS) {
            has_asked = true;
            goes_on = olr_socket_send(self->socket, &info, NULL);
        }
    }
}

static void olr_close(Transport *transport)
{
    OlrTransport *self = (OlrTransport *)transport;
    g_autoptr(GError) failure = NULL;

    if (self->is_streaming && !self->is_replaying) {
        drain_stream(self);
    }
    if (self->spool != NULL && !olr_spool_sync(self->spool, &failure)) {
        log_error(self->options.who, "could not keep OpenLogReplicator's messages", failure);
    }
    g_clear_pointer(&self->socket, olr_socket_close);
    g_clear_pointer(&self->spool, olr_spool_close);
    g_free(self->address);
    g_free(self);
}

/* A position counts no more once `after_scn` has been raised to it or beyond: the copy was filled again. */
static const Pb__OlrPosition *current_position(const Pb__TransportPosition *stored, const ConfigFeed *feed)
{
    const Pb__OlrPosition *position = stored != NULL ? stored->olr : NULL;

    return position != NULL && position->c_scn != 0 &&
                   (feed->after_scn <= position->after_scn || feed->after_scn < position->c_scn)
               ? position
               : NULL;
}

static bool restore(OlrTransport *self, GError **error)
{
    const ConfigFeed *feed = self->options.feed;
    OlrSession *session = &self->session;
    g_auto(TransportStart) stored = {0};

    if (!transport_start_read(&self->options, &stored, error)) {
        return false;
    }
    const Pb__OlrPosition *start = current_position(stored.start, feed);
    *session = (OlrSession){.database = feed->database, .after_scn = feed->after_scn, .start_scn = feed->after_scn};
    self->position_after_scn = start != NULL ? start->after_scn : feed->after_scn;
    if (start != NULL) {
        session->committed = (OlrPoint){{start->c_scn, start->c_idx}, start->hash, (OlrNext)start->next};
        session->start_scn = start->start_scn;
    }
    self->spool = olr_spool_open(self->options.directory, self->position_after_scn, session->committed, error);
    if (self->spool == NULL) {
        return false;
    }
    session->last = olr_spool_last(self->spool);
    if (session->start_scn == 0 && session->last.mark.scn != 0) {
        session->start_scn = olr_spool_first(self->spool).scn - 1;
    }
    return true;
}

static bool check_fell_flag(const OlrTransport *self, GError **error)
{
    const TransportOptions *options = &self->options;

    if (!file_exists(options->directory, FELL_FLAG)) {
        return true;
    }
    if (self->session.last.mark.scn != 0) {
        error_set(error, ERROR_PROBLEM, "c_scn fell on an earlier connection, so a new one may lose transactions");
        olr_session_hint_version(error);
        if (!transport_passes_gap(options, "to go on without them", error)) {
            return false;
        }
    }
    return file_set_flag(options->directory, FELL_FLAG, false, error);
}

/* The stream waits until the spool has been replayed, so that tries that stop on a spooled transaction do not make
 * OpenLogReplicator send more. The exception is one that may have been restarted with corrected settings. Any failure
 * comes again after the replay. */
static void try_to_replace_spool(OlrTransport *self)
{
    TransportOptions options = self->options;
    const OlrSession restored = self->session;
    bool is_confirmed = false;

    options.gap = NULL;
    self->is_streaming = connect_socket(self, NULL) &&
                         olr_handshake_is_confirmed(self->socket, &self->session, &is_confirmed, NULL) &&
                         !is_confirmed && olr_handshake(&options, self->socket, &self->session, self->spool, NULL);
    if (!self->is_streaming) {
        g_clear_pointer(&self->socket, olr_socket_close);
        self->session = restored;
        self->session.last = olr_spool_last(self->spool);
    }
}

static bool start_reading(OlrTransport *self, GError **error)
{
    const bool skips_gap = self->options.gap != NULL && *self->options.gap == FEED_GAP_SKIPPED;

    if (!check_fell_flag(self, error)) {
        return name_server(self->address, error);
    }
    if (olr_spool_first(self->spool).scn != 0 && !skips_gap) {
        try_to_replace_spool(self);
    } else if (!start_stream(self, error)) {
        return name_server(self->address, error);
    }
    self->position = self->session.committed;
    self->is_replaying = true;
    return true;
}

Transport *olr_transport_open(const TransportOptions *options, GError **error)
{
    OlrTransport *self = g_new(OlrTransport, 1);

    *self = (OlrTransport){
        .base = {.next = olr_next,
                 .position = olr_position,
                 .unread = olr_unread,
                 .release = olr_release,
                 .find_end = olr_find_end,
                 .has_reached_end = olr_has_reached_end,
                 .close = olr_close},
        .options = *options,
        .address = format_address(&options->feed->address),
    };
    if (!restore(self, error) || !start_reading(self, error)) {
        olr_close(&self->base);
        return NULL;
    }
    return &self->base;
}

bool olr_transport_check(const ConfigFeed *feed, Latch *latch, GPtrArray *warnings, GError **error)
{
    const int64_t deadline_ms = clock_ms() + CHECK_TIMEOUT_MS;
    g_autofree char *address = format_address(&feed->address);
    g_autoptr(GError) failure = NULL;
    g_autoptr(OlrSocket) socket = open_socket(feed, CHECK_TIMEOUT_MS, latch, &failure);

    if (socket != NULL) {
        return true;
    }
    name_server(address, &failure);
    if (clock_until(deadline_ms) > 0) {
        return error_pass(error, &failure);
    }
    /* The connections of earlier checks fill its short queue for as long as it serves ingest. */
    g_autofree char *place = g_strdup_printf("%s:%u", feed->path, feed->line);
    error_hint(&failure, "this is normal while ingest is connected to it");
    findings_add_error(warnings, SEVERITY_WARNING, "feed_busy", place, failure);
    return true;
}
