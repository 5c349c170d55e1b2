/* The decisions of one connection to OpenLogReplicator 1.9.0: where to go on, whether anything is missing, and what to
 * confirm. No I/O and no clock.
 *
 * OpenLogReplicator leaves messages out without an error in two cases:
 * - After a restart it has only the transactions that commit after the c_scn of the last confirmed message. So the rest
 *   of a group that was confirmed in part may be missing, and what is left of it is numbered again from 1.
 * - On a new connection it repeats only its last megabyte of output, even if earlier messages were not confirmed.
 *
 * Therefore the last durable group stays unconfirmed, and a new connection must repeat the last durable message. That
 * proves that nothing between is missing. A group is confirmed in part only when the stream stands still without it. */
#pragma once

#include "ingest/transport/olr_frame.h"

enum {
    OLR_NEVER = -1
};

/* What must follow a message in its group. These numbers are stored. */
typedef enum {
    OLR_NEXT_ANY = 0,
    OLR_NEXT_COMMIT = 1,
    OLR_NEXT_CHECKPOINT = 2,
} OlrNext;

/* The place after a message. All zero before the first. */
typedef struct {
    OlrMark mark;
    uint64_t hash; /* of its text */
    OlrNext next;
} OlrPoint;

typedef enum {
    OLR_DROP,   /* it is not needed */
    OLR_REPEAT, /* of the last durable group: the reader knows which of its transactions it has */
    OLR_NEW,
} OlrVerdict;

typedef struct {
    /* The caller sets these, and leaves the others zero. */
    const char *database;
    uint64_t after_scn;
    uint64_t start_scn; /* from which the copy was first fed; 0 for now */
    OlrPoint committed; /* the copy's position */
    OlrPoint last;      /* of the last message in the spool, else `committed`; then of the last new message */

    /* From the replies. */
    uint64_t first_scn;
    OlrMark confirmed_before; /* by earlier connections; zero for none */
    bool needs_overlap;       /* the first message must not be later than the one after `last` */
    bool has_gap;             /* the last failure was a gap that olr_session_skip_gap() can pass */

    OlrPoint received;      /* of the last message on this connection, whatever its verdict */
    uint64_t earlier_scn;   /* of the group before that message's, on this connection */
    OlrMark durable;        /* nothing up to here is needed again */
    OlrMark confirmed;      /* on this connection */
    uint64_t unconfirmed;   /* about how many messages came after `confirmed` */
    uint64_t queue_size;    /* how many there were when the stream last stood still; 0 if unknown */
    bool has_fallen;        /* the last failure was a c_scn that fell */
    bool shows_checkpoints; /* one has come */
    bool repeats_group;     /* the messages of the group of `last` are OLR_REPEAT */
    bool seeks_begin;       /* messages are dropped until a transaction begins */
} OlrSession;

typedef enum {
    OLR_STEP_ASK,       /* send the request, and pass its reply */
    OLR_STEP_ASK_LATER, /* the same after a pause, because OpenLogReplicator is starting */
    OLR_STEP_STREAM,    /* messages follow */
} OlrStep;

/* The first request. */
Pb__OlrRequest olr_session_greet(const OlrSession *session);
/* Takes the reply to `*request`, and replaces that with the next one. */
MUST_CHECK bool olr_session_take_reply(OlrSession *session, const Pb__OlrReply *reply, Pb__OlrRequest *request,
                                       OlrStep *step, GError **error);

/* Whether messages after `last` have been confirmed, so that only an overlap shows that none is missing. */
bool olr_session_is_behind(const OlrSession *session);
/* If `needs_overlap` is set, pass the first message here first. NULL means that none came although it is behind. */
MUST_CHECK bool olr_session_check_overlap(OlrSession *session, const OlrDataFrame *first, GError **error);
/* Gives up a spool that starts at `spooled` if a stream that starts at `first` repeats all of it, and none of it has
 * been confirmed. Returns whether it did. */
bool olr_session_replace_spool(OlrSession *session, OlrMark first, OlrMark spooled);
/* Gives up what is missing, and the spool. Then repeat the call that failed. */
void olr_session_skip_gap(OlrSession *session);

MUST_CHECK bool olr_session_take_message(OlrSession *session, const OlrDataFrame *message, OlrVerdict *verdict,
                                         GError **error);
/* Adds the hints for a c_scn that fell. */
bool olr_session_hint_version(GError **error);
/* Whether the stream is inside a transaction, or has not yet come as far as an earlier one. */
bool olr_session_expects_more(const OlrSession *session);

/* The copy has committed up to `mark`. Returns whether there is a CONFIRM to send. */
bool olr_session_release(OlrSession *session, OlrMark mark, Pb__OlrRequest *request);
/* After how long without a message OpenLogReplicator may be waiting for a CONFIRM, or OLR_NEVER. */
int64_t olr_session_stall_ms(const OlrSession *session);
/* Call after that time, once all that has come is durable. */
Pb__OlrRequest olr_session_end_stall(OlrSession *session);
