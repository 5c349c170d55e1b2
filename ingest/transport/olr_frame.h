/* OpenLogReplicator's frames, and what the transport needs to know of a JSON message. No I/O. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "ingest/transport/olr.pb-c.h"
#include "proto/message.h"

#define OLR_NO_SCN UINT64_MAX

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__OlrReply, message_free)

/* A message's c_scn and c_idx. The messages with one c_scn are a *group*: the transactions of one redo write, and then
 * its checkpoint. They count from 1, so an index of 0 stands before the group. */
typedef struct {
    uint64_t scn;
    uint64_t index;
} OlrMark;

typedef enum {
    OLR_OP_BEGIN,
    OLR_OP_CHANGE,
    OLR_OP_COMMIT,
    OLR_OP_CHECKPOINT,
} OlrOp;

typedef struct {
    Cursor text;
    OlrMark mark;
    OlrOp op;
} OlrDataFrame;

static inline bool olr_mark_is_before(OlrMark left, OlrMark right)
{
    return left.scn != right.scn ? left.scn < right.scn : left.index < right.index;
}

/* Takes one frame's body from `input`. If the frame is not complete, `input` stays and `body->failed` is set. */
MUST_CHECK bool olr_frame_take(Cursor *input, Cursor *body, GError **error);
void olr_frame_append(GString *output, const Pb__OlrRequest *request);

bool olr_frame_is_json(Cursor body);
Pb__OlrReply *olr_reply_read(Cursor body, GError **error);
/* Of the last message that was confirmed since OpenLogReplicator started; zero if none was. */
OlrMark olr_reply_confirmed(const Pb__OlrReply *reply);
/* Reads only the start of the text, and leaves it to the parser to check the rest. */
MUST_CHECK bool olr_data_frame_read(Cursor body, OlrDataFrame *message, GError **error);
/* The message's `tm` or `tms` in seconds since 1970, or 0 if it has none. */
int64_t olr_data_frame_time_s(const OlrDataFrame *message);
