#include "ingest/transport/olr_frame.h"

#include "ingest/format/feed_parser.h"

enum {
    LENGTH_BYTES = 4
};

static bool refuse_stranger(GError **error)
{
    error_set(error, ERROR_PROBLEM, "it does not speak OpenLogReplicator's protocol");
    return error_hint(error, "set `address` to the \"uri\" of a writer with \"type\": \"network\"");
}

bool olr_frame_take(Cursor *input, Cursor *body, GError **error)
{
    Cursor rest = *input;
    const uint32_t swapped = cursor_u32(&rest);
    const uint32_t length = GUINT32_SWAP_LE_BE(swapped);

    if (length == UINT32_MAX) {
        error_set(error, ERROR_PROBLEM, "it announced a message of 4 GiB or more, and the limit is %d MiB",
                  FEED_MAX_RECORD_BYTES >> 20);
    } else if (length > FEED_MAX_RECORD_BYTES) {
        error_set(error, ERROR_PROBLEM, "it announced a message of %u bytes, and the limit is %d MiB", length,
                  FEED_MAX_RECORD_BYTES >> 20);
    } else {
        *body = cursor_take(&rest, length);
        *input = body->failed ? *input : rest;
        return true;
    }
    error_hint(error, "check that `address` is the \"uri\" of OpenLogReplicator's network writer");
    return error_hint(error, "if it is, set \"message\": 0 in its \"format\", or take the table with so large a row "
                             "out of its \"filter\"");
}

void olr_frame_append(GString *output, const Pb__OlrRequest *request)
{
    const size_t length = pb__olr_request__get_packed_size(request);
    uint8_t *body =
        put_integer(bytes_reserve(output, LENGTH_BYTES + length), GUINT32_SWAP_LE_BE((uint32_t)length), LENGTH_BYTES);

    bytes_advance(output, body + pb__olr_request__pack(request, body));
}

bool olr_frame_is_json(Cursor body)
{
    return cursor_u8(&body) == '{';
}

Pb__OlrReply *olr_reply_read(Cursor body, GError **error)
{
    Pb__OlrReply *reply = message_unpack(&pb__olr_reply__descriptor, body.at, cursor_left(&body), NULL);

    if (reply == NULL) {
        refuse_stranger(error);
    }
    return reply;
}

OlrMark olr_reply_confirmed(const Pb__OlrReply *reply)
{
    return reply->c_scn != OLR_NO_SCN && reply->c_scn != 0 ? (OlrMark){reply->c_scn, reply->c_idx + 1} : (OlrMark){0};
}

static void skip_spaces(Cursor *text)
{
    while (cursor_left(text) > 0 && g_ascii_isspace(*text->at)) {
        text->at++;
    }
}

static bool take_text(Cursor *text, const char *wanted)
{
    const size_t length = strlen(wanted);

    if (cursor_left(text) < length || memcmp(text->at, wanted, length) != 0) {
        return false;
    }
    text->at += length;
    return true;
}

/* What follows the colon of the first member with this name. A quote inside a string has a backslash before it, so a
 * string's content cannot match. */
static Cursor find_member(Cursor text, const char *quoted_name)
{
    const size_t length = strlen(quoted_name);

    for (const uint8_t *found; (found = memmem(text.at, cursor_left(&text), quoted_name, length)) != NULL;) {
        text.at = found + length;
        skip_spaces(&text);
        if (take_text(&text, ":")) {
            skip_spaces(&text);
            return text;
        }
    }
    cursor_fail(&text);
    return text;
}

/* 0 if there is none, or if it is too large. */
static uint64_t read_number(Cursor text)
{
    uint64_t number = 0;

    while (cursor_left(&text) > 0 && g_ascii_isdigit(*text.at)) {
        if (!g_uint64_checked_mul(&number, number, 10) ||
            !g_uint64_checked_add(&number, number, (uint64_t)(cursor_u8(&text) - '0'))) {
            return 0;
        }
    }
    return number;
}

/* Column names come only in the payload, so they cannot be taken for a member of the header. */
static Cursor header_before(Cursor text, Cursor payload)
{
    return cursor_take(&text, cursor_left(&text) - cursor_left(&payload));
}

static OlrOp read_op(Cursor payload)
{
    Cursor op = find_member(payload, "\"op\"");

    if (take_text(&op, "\"begin\"")) {
        return OLR_OP_BEGIN;
    }
    if (take_text(&op, "\"commit\"")) {
        return OLR_OP_COMMIT;
    }
    return take_text(&op, "\"chkpt\"") ? OLR_OP_CHECKPOINT : OLR_OP_CHANGE;
}

static bool refuse_other_than_json(Cursor body, GError **error)
{
    g_autoptr(Pb__OlrReply) reply = olr_reply_read(body, error);

    if (reply == NULL) {
        return false;
    }
    if (reply->code != PB__OLR_REPLY__CODE__PAYLOAD) {
        return error_set(error, ERROR_RETRY, "it sent a reply with the code %d in place of a change", reply->code);
    }
    error_set(error, ERROR_PROBLEM, "it sends the protobuf format, which rounds numbers");
    return error_hint(error, "set \"type\": \"json\" in its \"format\", and restart it");
}

bool olr_data_frame_read(Cursor body, OlrDataFrame *message, GError **error)
{
    if (!olr_frame_is_json(body)) {
        return refuse_other_than_json(body, error);
    }
    const Cursor payload = find_member(body, "\"payload\"");
    const Cursor header = header_before(body, payload);
    *message = (OlrDataFrame){
        .text = body,
        .mark = {read_number(find_member(header, "\"c_scn\"")), read_number(find_member(header, "\"c_idx\""))},
        .op = read_op(payload),
    };
    if (message->mark.scn == 0 || (message->mark.index == 0 && message->op != OLR_OP_CHECKPOINT)) {
        error_set(error, ERROR_PROBLEM, "it sent a message without a valid c_scn and c_idx");
        return error_hint(error, "use OpenLogReplicator 1.9.0, with \"type\": \"json\" in its \"format\"");
    }
    return true;
}

int64_t olr_data_frame_time_s(const OlrDataFrame *message)
{
    static const uint64_t LAST_SECOND = 99999999999;
    const Cursor header = header_before(message->text, find_member(message->text, "\"payload\""));
    Cursor value = find_member(header, "\"tm\"");

    if (value.failed) {
        value = find_member(header, "\"tms\"");
    }
    take_text(&value, "\"");
    g_autofree char *clock = g_strndup((const char *)value.at, MIN(cursor_left(&value), strlen("2026-01-31 08:15:00")));
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(clock, utc);
    if (time != NULL) {
        return g_date_time_to_unix(time);
    }
    /* Seconds, milliseconds, microseconds or nanoseconds. */
    uint64_t count = read_number(value);
    while (count > LAST_SECOND) {
        count /= 1000;
    }
    return (int64_t)count;
}
