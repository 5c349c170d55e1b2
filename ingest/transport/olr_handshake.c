#include "ingest/transport/olr_handshake.h"

#include "base/clock.h"
#include "base/log.h"
#include "ingest/transport/transport_start.h"

#include <inttypes.h>

enum {
    /* An idle OpenLogReplicator sleeps for up to 5 seconds. */
    REPLY_TIMEOUT_MS = 15000,
    /* It reads Oracle's dictionary before it answers START. */
    START_TIMEOUT_MS = 600000,
    STARTING_PAUSE_MS = 200,
    /* It repeats what it has in memory at once. After a restart it must read the redo logs first. */
    REPEAT_TIMEOUT_MS = 3000,
    REREAD_TIMEOUT_MS = 60000,
};

typedef struct {
    const TransportOptions *options;
    OlrSocket *socket;
    OlrSession *session;
    OlrSpool *spool;
} Handshake;

/* Sets `body->failed` if no frame begins within that time. */
static bool await_frame(OlrSocket *socket, int64_t timeout_ms, Cursor *body, GError **error)
{
    const int64_t deadline_ms = clock_ms() + timeout_ms;

    while (olr_socket_take(socket, body, error)) {
        if (!body->failed || clock_until(deadline_ms) == 0) {
            return true;
        }
        if (!olr_socket_wait(socket, clock_until(deadline_ms), error)) {
            break;
        }
    }
    return false;
}

static void log_start(const Handshake *self, uint64_t scn)
{
    const char *who = self->options->who;

    if (self->session->last.mark.scn != 0) {
        log_info(who,
                 "OpenLogReplicator has no state, so it starts again at SCN %" PRIu64 "; transactions that the "
                 "copy already has are dropped",
                 scn);
    } else if (self->session->start_scn != 0) {
        log_info(who,
                 "starting OpenLogReplicator at SCN %" PRIu64 "; if its log has warning 60011, it has dropped a "
                 "transaction that began in an earlier redo log",
                 scn);
    } else {
        log_info(who, "starting OpenLogReplicator at Oracle's current SCN, because `after_scn` is not set");
    }
}

static Pb__OlrReply *ask(OlrSocket *socket, const Pb__OlrRequest *request, GError **error)
{
    const int timeout_ms = request->code == PB__OLR_REQUEST__CODE__START ? START_TIMEOUT_MS : REPLY_TIMEOUT_MS;
    Cursor body;

    if (!olr_socket_send(socket, request, error) || !await_frame(socket, timeout_ms, &body, error)) {
        return NULL;
    }
    if (body.failed) {
        error_set(error, ERROR_RETRY, "it did not answer within %d seconds", timeout_ms / 1000);
        error_hint(error, "it serves one client at a time: stop any other, or restart OpenLogReplicator");
        return NULL;
    }
    return olr_reply_read(body, error);
}

/* Call after a failure. Returns true if it was a gap that the operator has skipped. */
static bool skip_gap(const Handshake *self, GError **error)
{
    if (!self->session->has_gap ||
        !transport_passes_gap(self->options, "to go on without the changes that may be missing", error)) {
        return false;
    }
    olr_session_skip_gap(self->session);
    return olr_spool_clear(self->spool, self->session->last, error);
}

static bool start_stream(const Handshake *self, GError **error)
{
    const int64_t deadline_ms = clock_ms() + REPLY_TIMEOUT_MS;
    Pb__OlrRequest request = olr_session_greet(self->session);

    for (OlrStep step = OLR_STEP_ASK; step != OLR_STEP_STREAM;) {
        if (step == OLR_STEP_ASK_LATER && clock_until(deadline_ms) == 0) {
            return error_set(error, ERROR_RETRY, "it is still starting");
        }
        if (step == OLR_STEP_ASK_LATER && !latch_sleep(self->options->latch, STARTING_PAUSE_MS, error)) {
            return false;
        }
        if (request.code == PB__OLR_REQUEST__CODE__START) {
            log_start(self, request.start_scn);
        }
        g_autoptr(Pb__OlrReply) reply = ask(self->socket, &request, error);
        if (reply == NULL) {
            return false;
        }
        while (!olr_session_take_reply(self->session, reply, &request, &step, error)) {
            if (!skip_gap(self, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool check_overlap(const Handshake *self, GError **error)
{
    OlrSession *session = self->session;
    const bool is_behind = olr_session_is_behind(session);
    const OlrMark spooled = olr_spool_first(self->spool);
    OlrDataFrame first;
    Cursor body;

    if (!await_frame(self->socket, is_behind ? REPEAT_TIMEOUT_MS : REREAD_TIMEOUT_MS, &body, error)) {
        return false;
    }
    if (body.failed && (!is_behind || olr_socket_has_part(self->socket))) {
        error_set(error, ERROR_RETRY, "it has not sent its first message yet");
        return error_hint(error, "after a restart it reads the redo logs again; its log says how far it is");
    }
    if (body.failed) {
        return olr_session_check_overlap(session, NULL, error) || skip_gap(self, error);
    }
    if (!olr_data_frame_read(body, &first, error)) {
        return false;
    }
    olr_socket_put_back(self->socket);
    if (!olr_session_check_overlap(session, &first, error)) {
        return skip_gap(self, error);
    }
    return spooled.scn == 0 || !olr_session_replace_spool(session, first.mark, spooled) ||
           olr_spool_clear(self->spool, session->last, error);
}

bool olr_handshake(const TransportOptions *options, OlrSocket *socket, OlrSession *session, OlrSpool *spool,
                   GError **error)
{
    const Handshake self = {options, socket, session, spool};

    return start_stream(&self, error) && (!session->needs_overlap || check_overlap(&self, error));
}

bool olr_handshake_is_confirmed(OlrSocket *socket, const OlrSession *session, bool *is_confirmed, GError **error)
{
    const Pb__OlrRequest request = olr_session_greet(session);
    g_autoptr(Pb__OlrReply) reply = ask(socket, &request, error);

    *is_confirmed = reply != NULL && olr_reply_confirmed(reply).scn != 0;
    return reply != NULL;
}
