#include "capture/stream/pgoutput.h"

static bool malformed(uint8_t kind, GError **error)
{
    return error_set(error, ERROR_CORRUPT, "the source sent a pgoutput message of kind %u that cannot be read", kind);
}

bool pgoutput_parse(Cursor bytes, PgoutputMessage *message, GError **error)
{
    const uint8_t kind = cursor_u8(&bytes);

    message->kind = kind;
    switch (kind) {
    case PGOUTPUT_COMMIT:
        cursor_take(&bytes, 1 + sizeof(uint64_t)); /* flags, and where the record starts */
        G_GNUC_FALLTHROUGH;
    case PGOUTPUT_BEGIN:
        message->lsn = cursor_u64(&bytes);
        message->time_us = pgoutput_time(cursor_u64(&bytes));
        message->xid = kind == PGOUTPUT_BEGIN ? cursor_u32(&bytes) : 0;
        break;
    case PGOUTPUT_RELATION:
    case PGOUTPUT_INSERT:
    case PGOUTPUT_UPDATE:
    case PGOUTPUT_DELETE:
        message->relation = cursor_u32(&bytes);
        break;
    case PGOUTPUT_TRUNCATE: {
        const uint64_t count = cursor_u32(&bytes);
        cursor_u8(&bytes); /* CASCADE and RESTART IDENTITY; the OIDs include the tables that CASCADE reached */
        bytes = cursor_take(&bytes, count * sizeof(uint32_t));
        break;
    }
    case PGOUTPUT_MESSAGE:
        cursor_take(&bytes, 1 + sizeof(uint64_t)); /* flags and LSN */
        message->prefix = cursor_string(&bytes);
        bytes = cursor_take(&bytes, cursor_u32(&bytes));
        break;
    case 'O': /* origin */
    case 'Y': /* type */
    case 'A': /* stream abort, which PostgreSQL 18 can send though streaming is off */
        message->kind = PGOUTPUT_IGNORED;
        break;
    default:
        return malformed(kind, error);
    }
    message->rest = bytes;
    return !bytes.failed || malformed(kind, error);
}

bool pgoutput_read_relation(Cursor description, GArray *columns, char *identity, GError **error)
{
    cursor_string(&description); /* schema */
    cursor_string(&description); /* name */
    *identity = (char)cursor_u8(&description);
    for (unsigned left = cursor_u16(&description); left > 0 && !description.failed; left--) {
        LoggedColumn column = {.is_identity = (cursor_u8(&description) & 1) != 0};
        column.name = cursor_string(&description);
        column.type_oid = cursor_u32(&description);
        column.typmod = (int32_t)cursor_u32(&description);
        g_array_append_val(columns, column);
    }
    return !description.failed || malformed(PGOUTPUT_RELATION, error);
}

static void read_tuple(Cursor *bytes, const uint32_t *order, size_t count, Value *row)
{
    Cursor tuple = *bytes;

    if (cursor_u16(&tuple) != count) {
        cursor_fail(&tuple);
    }
    for (size_t i = 0; i < count; i++) {
        const uint8_t kind = cursor_u8(&tuple);
        if (kind == 't') {
            const Cursor text = cursor_take(&tuple, cursor_u32(&tuple));
            row[order[i]] = (Value){(const char *)text.at, (uint32_t)cursor_left(&text), VALUE_TEXT};
        } else if (kind == 'n' || kind == 'u') {
            row[order[i]] = (Value){.kind = kind == 'n' ? VALUE_NULL : VALUE_ABSENT};
        } else {
            cursor_fail(&tuple);
        }
    }
    *bytes = tuple;
}

bool pgoutput_read_change(const PgoutputMessage *message, const uint32_t *order, size_t count, Change *change,
                          bool *has_whole_old_row, GError **error)
{
    Cursor bytes = message->rest;
    uint8_t tag = cursor_u8(&bytes);

    *has_whole_old_row = tag == 'O';
    if (message->kind != PGOUTPUT_INSERT && (tag == 'O' || tag == 'K')) {
        read_tuple(&bytes, order, count, change->old_row);
        tag = message->kind == PGOUTPUT_UPDATE ? cursor_u8(&bytes) : 0;
    } else if (message->kind == PGOUTPUT_UPDATE) {
        for (size_t i = 0; i < count; i++) {
            change->old_row[i] = (Value){.kind = VALUE_ABSENT};
        }
    } else if (message->kind == PGOUTPUT_DELETE) {
        cursor_fail(&bytes);
    }
    if (message->kind != PGOUTPUT_DELETE && tag == 'N') {
        read_tuple(&bytes, order, count, change->new_row);
    } else if (message->kind != PGOUTPUT_DELETE) {
        cursor_fail(&bytes);
    }
    return (!bytes.failed && cursor_left(&bytes) == 0) || malformed((uint8_t)message->kind, error);
}
