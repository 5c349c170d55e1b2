#include "ingest/transport/olr_session.h"

#include <inttypes.h>
#include <xxhash.h>

#define MARK_FORMAT "c_scn %" PRIu64 " c_idx %" PRIu64
#define MARK_ARGUMENTS(mark) (mark).scn, (mark).index

enum {
    /* A queue that fewer messages fill is noticed only when it first stops a transaction. */
    MANY_MESSAGES = 50,
    SHORT_STALL_MS = 5,
    LONG_STALL_MS = 500,
    /* A transaction has three messages or more, so a smaller hole between two is made by hidden checkpoints. */
    MOST_HIDDEN_CHECKPOINTS = 2,
};

static bool has_position(const OlrSession *session)
{
    return session->last.mark.scn != 0;
}

static bool hint_checkpoints(GError **error)
{
    return error_hint(error, "add 4096 (0x1000, show checkpoints) to \"flags\" in OpenLogReplicator's source: without "
                             "it, OpenLogReplicator confirms checkpoints by itself, which looks like a gap");
}

static bool hint_ways_on(const OlrSession *session, GError **error)
{
    const uint64_t scn = session->committed.mark.scn != 0 ? session->committed.mark.scn - 1 : session->start_scn;

    error_hint(error,
               "if the redo logs still exist: stop OpenLogReplicator, set \"scn\" to %" PRIu64
               " in its state file %s-chkpt.json, and start it",
               scn, session->database);
    return error_hint(error, "if not: fill the copy again as of a new SCN, set `after_scn` to that SCN, and restart "
                             "OpenLogReplicator");
}

static bool refuse_gap(OlrSession *session, const char *reason, GError **error)
{
    const OlrMark last = session->last.mark;

    session->has_gap = true;
    if (has_position(session)) {
        return error_set(error, ERROR_PROBLEM, "gap in the feed: trailhub has read up to " MARK_FORMAT ", but %s",
                         MARK_ARGUMENTS(last), reason);
    }
    return error_set(error, ERROR_PROBLEM, "gap in the feed: `after_scn` is %" PRIu64 ", but %s", session->after_scn,
                     reason);
}

static bool hint_confirmed_gap(const OlrSession *session, GError **error)
{
    error_hint(error, "causes are another client, a copy that was restored from a backup, and a lost data_dir");
    hint_checkpoints(error);
    return hint_ways_on(session, error);
}

static Pb__OlrRequest make_request(const OlrSession *session, Pb__OlrRequest__Code code)
{
    Pb__OlrRequest request = PB__OLR_REQUEST__INIT;

    request.has_code = code != PB__OLR_REQUEST__CODE__INFO;
    request.code = code;
    request.database = (char *)session->database;
    return request;
}

static Pb__OlrRequest make_request_at(const OlrSession *session, Pb__OlrRequest__Code code, uint64_t scn,
                                      uint64_t index)
{
    Pb__OlrRequest request = make_request(session, code);

    request.has_c_scn = request.has_c_idx = true;
    request.c_scn = scn;
    request.c_idx = index;
    return request;
}

Pb__OlrRequest olr_session_greet(const OlrSession *session)
{
    return make_request(session, PB__OLR_REQUEST__CODE__INFO);
}

/* OpenLogReplicator drops a transaction whose beginning it has not read. A later start than the first one could thus
 * lose a long transaction, even if the copy's position is later still. */
static Pb__OlrRequest make_start(const OlrSession *session)
{
    Pb__OlrRequest request = make_request(session, PB__OLR_REQUEST__CODE__START);

    request.has_start_scn = true;
    request.start_scn = session->start_scn != 0 ? session->start_scn : OLR_NO_SCN;
    return request;
}

/* A transaction that commits after `after_scn` can have a lower c_scn, so a new copy asks for all. That is c_scn 1,
 * because 0 means "from what is confirmed". */
static Pb__OlrRequest make_continue(const OlrSession *session)
{
    return make_request_at(session, PB__OLR_REQUEST__CODE__CONTINUE, MAX(session->committed.mark.scn, 2) - 1, 0);
}

bool olr_session_is_behind(const OlrSession *session)
{
    return has_position(session) ? olr_mark_is_before(session->last.mark, session->confirmed_before)
                                 : session->confirmed_before.scn > session->after_scn;
}

static bool must_repeat_last(const OlrSession *session)
{
    const OlrPoint last = session->last;
    const OlrMark confirmed = session->confirmed_before;

    if (!has_position(session)) {
        return session->after_scn != 0 && confirmed.scn != 0 && confirmed.scn != session->after_scn;
    }
    const bool is_confirmed = confirmed.scn == last.mark.scn && confirmed.index == last.mark.index;
    return last.next != OLR_NEXT_ANY || olr_session_is_behind(session) ||
           (session->first_scn < last.mark.scn && !is_confirmed);
}

static bool take_state(OlrSession *session, const Pb__OlrReply *reply, GError **error)
{
    const uint64_t needed_scn = MAX(session->last.mark.scn, session->after_scn);

    session->first_scn = reply->first_scn != OLR_NO_SCN ? reply->first_scn : 0;
    session->confirmed_before = olr_reply_confirmed(reply);
    if (needed_scn != 0 && session->first_scn > needed_scn) {
        g_autofree char *reason =
            g_strdup_printf("OpenLogReplicator only has the changes after SCN %" PRIu64, session->first_scn);
        refuse_gap(session, reason, error);
        return hint_confirmed_gap(session, error);
    }
    session->durable = session->last.mark;
    session->needs_overlap = !session->seeks_begin && must_repeat_last(session);
    return true;
}

static bool refuse_start(const OlrSession *session, GError **error)
{
    if (session->start_scn == 0) {
        error_set(error, ERROR_PROBLEM, "it could not start at Oracle's current SCN");
        return error_hint(error, "its log says why; without a connection to Oracle, it needs `after_scn`");
    }
    error_set(error, ERROR_PROBLEM, "it could not start at SCN %" PRIu64, session->start_scn);
    error_hint(error, "its log says why; it needs every redo log from that SCN on");
    if (has_position(session)) {
        error_hint(error, "it has lost its state, so it must start where it first did; if you still have its state "
                          "directory, put that back");
    }
    return error_hint(error, "if the logs are gone, fill the copy again as of a new SCN, and set `after_scn` to it");
}

bool olr_session_take_reply(OlrSession *session, const Pb__OlrReply *reply, Pb__OlrRequest *request, OlrStep *step,
                            GError **error)
{
    const Pb__OlrRequest__Code asked = request->code;
    const bool is_running =
        reply->code == PB__OLR_REPLY__CODE__REPLICATE || reply->code == PB__OLR_REPLY__CODE__ALREADY_STARTED;

    *step = OLR_STEP_ASK;
    if (reply->code == PB__OLR_REPLY__CODE__INVALID_DATABASE) {
        error_set(error, ERROR_PROBLEM, "it has no source named \"%s\"", session->database);
        return error_hint(error, "set `database` in the feed to the \"name\" of OpenLogReplicator's source, in the "
                                 "same letter case");
    }
    if (reply->code == PB__OLR_REPLY__CODE__FAILED_START) {
        return refuse_start(session, error);
    }
    if (reply->code == PB__OLR_REPLY__CODE__REPLICATE && asked != PB__OLR_REQUEST__CODE__INFO) {
        *step = OLR_STEP_STREAM;
        return asked == PB__OLR_REQUEST__CODE__CONTINUE || take_state(session, reply, error);
    }
    /* While it starts, 1.9.0 answers INFO with REPLICATE, but has no first SCN yet. */
    if (reply->code == PB__OLR_REPLY__CODE__STARTING ||
        (is_running && reply->first_scn == OLR_NO_SCN && olr_reply_confirmed(reply).scn == 0)) {
        *step = OLR_STEP_ASK_LATER;
        *request = olr_session_greet(session);
        return true;
    }
    if (is_running && asked != PB__OLR_REQUEST__CODE__CONTINUE) {
        if (!take_state(session, reply, error)) {
            return false;
        }
        *request = make_continue(session);
        return true;
    }
    if (reply->code == PB__OLR_REPLY__CODE__READY && asked == PB__OLR_REQUEST__CODE__INFO) {
        *request = make_start(session);
        return true;
    }
    error_set(error, ERROR_PROBLEM, "it answered %s with the code %d",
              protobuf_c_enum_descriptor_get_value(&pb__olr_request__code__descriptor, (int)asked)->name, reply->code);
    return error_hint(error, "use OpenLogReplicator 1.9.0");
}

/* After a restart, a group that was confirmed in part cannot be had again. */
static bool has_lost_group(const OlrSession *session)
{
    return session->first_scn == session->last.mark.scn && session->first_scn > session->after_scn;
}

static bool hint_lost_group(const OlrSession *session, GError **error)
{
    error_hint(error, "OpenLogReplicator was restarted while it sent a transaction that is larger than its "
                      "\"queue-size\"; raise that to 1000000");
    return hint_ways_on(session, error);
}

bool olr_session_check_overlap(OlrSession *session, const OlrDataFrame *first, GError **error)
{
    const OlrMark last = session->last.mark;
    const OlrMark limit =
        has_position(session) ? (OlrMark){last.scn, last.index + 1} : (OlrMark){session->after_scn, UINT64_MAX};

    if (first != NULL && !olr_mark_is_before(limit, first->mark)) {
        return true;
    }
    if (first == NULL || olr_session_is_behind(session)) {
        g_autofree char *reason =
            g_strdup_printf("OpenLogReplicator has dropped the messages up to " MARK_FORMAT " as confirmed",
                            MARK_ARGUMENTS(session->confirmed_before));
        refuse_gap(session, reason, error);
        return hint_confirmed_gap(session, error);
    }
    g_autofree char *reason = g_strdup_printf("OpenLogReplicator goes on at " MARK_FORMAT, MARK_ARGUMENTS(first->mark));
    refuse_gap(session, reason, error);
    if (has_lost_group(session)) {
        return hint_lost_group(session, error);
    }
    error_hint(error, "restart OpenLogReplicator: it then reads these changes from the redo logs again");
    return error_hint(error, "if this error stays, fill the copy again as of a new SCN, and set `after_scn` to it");
}

static void forget_spool(OlrSession *session)
{
    session->last = session->committed;
    session->durable = session->last.mark;
}

bool olr_session_replace_spool(OlrSession *session, OlrMark first, OlrMark spooled)
{
    if (olr_mark_is_before(spooled, first) || !olr_mark_is_before(session->confirmed_before, spooled) ||
        (session->first_scn >= spooled.scn && session->first_scn > session->after_scn)) {
        return false;
    }
    forget_spool(session);
    return true;
}

void olr_session_skip_gap(OlrSession *session)
{
    if (session->first_scn > MAX(session->committed.mark.scn, session->after_scn)) {
        session->committed = (OlrPoint){.mark = {session->first_scn, 0}};
    }
    session->committed.next = OLR_NEXT_ANY;
    forget_spool(session);
    session->has_gap = session->needs_overlap = false;
    session->seeks_begin = true;
}

bool olr_session_hint_version(GError **error)
{
    error_hint(error,
               "use OpenLogReplicator 1.9.0: later versions lose long transactions when a client connects again");
    return error_hint(error, "then fill the copy again as of a new SCN, and set `after_scn` to it");
}

static bool check_order(OlrSession *session, OlrPoint before, const OlrDataFrame *message, GError **error)
{
    const OlrMark mark = message->mark;
    const uint64_t expected = mark.scn == before.mark.scn ? before.mark.index + 1 : 1;

    if (mark.scn < before.mark.scn) {
        error_set(error, ERROR_PROBLEM, "c_scn fell from %" PRIu64 " to %" PRIu64, before.mark.scn, mark.scn);
        session->has_fallen = true;
        return olr_session_hint_version(error);
    }
    const bool may_hide = !session->shows_checkpoints && before.next == OLR_NEXT_ANY && message->op == OLR_OP_BEGIN;
    if (mark.index >= expected && mark.index - expected <= (may_hide ? MOST_HIDDEN_CHECKPOINTS : 0)) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "gap in the feed: after " MARK_FORMAT " came " MARK_FORMAT,
              MARK_ARGUMENTS(before.mark), MARK_ARGUMENTS(mark));
    error_hint(error, "restart OpenLogReplicator, and check that it is version 1.9.0");
    return session->shows_checkpoints ? false : hint_checkpoints(error);
}

/* The first message may stand anywhere up to the one after `last`. */
static bool check_first(OlrSession *session, const OlrDataFrame *message, GError **error)
{
    if (!has_position(session) && (session->after_scn == 0 || message->mark.scn <= session->after_scn)) {
        session->seeks_begin = true;
    }
    return session->seeks_begin || !olr_mark_is_before(session->last.mark, message->mark) ||
           check_order(session, session->last, message, error);
}

static OlrNext find_next(const OlrSession *session, OlrOp op, OlrNext before)
{
    if (op == OLR_OP_BEGIN || (op == OLR_OP_CHANGE && before == OLR_NEXT_COMMIT)) {
        return OLR_NEXT_COMMIT;
    }
    return op != OLR_OP_CHECKPOINT && session->shows_checkpoints ? OLR_NEXT_CHECKPOINT : OLR_NEXT_ANY;
}

/* Two streams may be joined by c_idx only if they count alike. */
static bool check_joint(OlrSession *session, OlrPoint before, OlrPoint point, GError **error)
{
    const OlrPoint last = session->last;
    const bool is_last = point.mark.scn == last.mark.scn && point.mark.index == last.mark.index;
    const bool passes_last =
        before.mark.scn != 0 && olr_mark_is_before(before.mark, last.mark) && olr_mark_is_before(last.mark, point.mark);

    if (session->repeats_group || (is_last ? point.hash == last.hash : !passes_last || last.next == OLR_NEXT_ANY)) {
        return true;
    }
    refuse_gap(session, "OpenLogReplicator now sends other messages with that c_scn", error);
    return has_lost_group(session) ? hint_lost_group(session, error) : hint_ways_on(session, error);
}

static OlrVerdict find_verdict(OlrSession *session, const OlrDataFrame *message)
{
    if (message->op == OLR_OP_BEGIN || message->op == OLR_OP_CHECKPOINT || message->mark.index == 1) {
        session->seeks_begin = false;
    }
    if (session->seeks_begin) {
        return OLR_DROP;
    }
    if (olr_mark_is_before(session->last.mark, message->mark)) {
        return OLR_NEW;
    }
    return session->repeats_group ? OLR_REPEAT : OLR_DROP;
}

bool olr_session_take_message(OlrSession *session, const OlrDataFrame *message, OlrVerdict *verdict, GError **error)
{
    const OlrPoint before = session->received;
    const OlrPoint last = session->last;
    const OlrMark mark = message->mark;

    /* A checkpoint has no changes, so one that does not move the position is of no use. */
    if (message->op == OLR_OP_CHECKPOINT &&
        (mark.index == 0 || (mark.scn == before.mark.scn && mark.index <= before.mark.index))) {
        *verdict = OLR_DROP;
        return true;
    }
    if (!(before.mark.scn == 0 ? check_first(session, message, error) : check_order(session, before, message, error))) {
        return false;
    }
    session->shows_checkpoints |= message->op == OLR_OP_CHECKPOINT;
    if (mark.scn != before.mark.scn) {
        session->earlier_scn = before.mark.scn;
        session->repeats_group =
            mark.scn == last.mark.scn && mark.index == 1 &&
            (last.next == OLR_NEXT_ANY || (last.next == OLR_NEXT_CHECKPOINT && !has_lost_group(session)));
    }
    const bool follows_last = before.mark.scn == 0 && olr_mark_is_before(last.mark, mark);
    OlrPoint point = {mark, XXH3_64bits(message->text.at, cursor_left(&message->text)),
                      find_next(session, message->op, follows_last ? last.next : before.next)};
    if (!check_joint(session, before, point, error)) {
        return false;
    }
    if (point.hash == last.hash) {
        /* A stream that starts inside a transaction does not show that. */
        point.next = last.next;
    }
    session->received = point;
    if (++session->unconfirmed > session->queue_size) {
        session->queue_size = 0;
    }
    *verdict = find_verdict(session, message);
    if (*verdict == OLR_NEW) {
        session->last = point;
    }
    return true;
}

bool olr_session_expects_more(const OlrSession *session)
{
    return session->received.next == OLR_NEXT_COMMIT ||
           (session->needs_overlap && session->received.mark.scn < session->last.mark.scn);
}

/* CONFIRM counts from 0, and messages from 1. */
static Pb__OlrRequest confirm(OlrSession *session, OlrMark mark)
{
    const OlrMark received = session->received.mark;

    if (mark.scn == received.scn) {
        session->unconfirmed = MIN(session->unconfirmed, received.index - MIN(mark.index, received.index));
    }
    session->confirmed = olr_mark_is_before(received, mark) ? received : mark;
    return mark.index > 0 ? make_request_at(session, PB__OLR_REQUEST__CODE__CONFIRM, mark.scn, mark.index - 1)
                          : make_request_at(session, PB__OLR_REQUEST__CODE__CONFIRM, mark.scn - 1, UINT32_MAX);
}

bool olr_session_release(OlrSession *session, OlrMark mark, Pb__OlrRequest *request)
{
    const OlrMark received = session->received.mark;

    if (olr_mark_is_before(session->durable, mark)) {
        session->durable = mark;
    }
    if (mark.scn <= session->confirmed.scn) {
        return false;
    }
    if (mark.scn == session->earlier_scn) {
        session->unconfirmed = MIN(session->unconfirmed, mark.index + received.index);
    }
    *request = confirm(session, (OlrMark){mark.scn, 0});
    return true;
}

/* Sets `*mark` to what should be confirmed if nothing comes for the time that it returns. */
static int64_t plan_stall(const OlrSession *session, OlrMark *mark)
{
    const OlrPoint received = session->received;
    const bool is_full = session->queue_size != 0 && session->unconfirmed >= session->queue_size;
    const bool are_many = is_full || session->unconfirmed >= MANY_MESSAGES;

    if (are_many && session->earlier_scn != 0 && session->confirmed.scn < received.mark.scn) {
        *mark = (OlrMark){received.mark.scn, 0};
        return SHORT_STALL_MS;
    }
    /* Hidden checkpoints would fill the queue behind a message that stays unconfirmed. */
    const bool may_hide = !session->shows_checkpoints && received.next == OLR_NEXT_ANY &&
                          !olr_mark_is_before(session->durable, received.mark);
    *mark = (OlrMark){received.mark.scn, received.mark.index - (may_hide ? 0 : 1)};
    if (!(may_hide || are_many || received.next == OLR_NEXT_COMMIT) || !olr_mark_is_before(session->confirmed, *mark)) {
        return OLR_NEVER;
    }
    return is_full ? SHORT_STALL_MS : LONG_STALL_MS;
}

int64_t olr_session_stall_ms(const OlrSession *session)
{
    OlrMark mark;
    return plan_stall(session, &mark);
}

Pb__OlrRequest olr_session_end_stall(OlrSession *session)
{
    OlrMark mark;

    if (plan_stall(session, &mark) == LONG_STALL_MS && session->received.next == OLR_NEXT_COMMIT) {
        session->queue_size = session->unconfirmed;
    }
    if (olr_mark_is_before(session->durable, session->received.mark)) {
        session->durable = session->received.mark;
    }
    return confirm(session, mark);
}
