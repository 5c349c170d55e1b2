#include "proto/record.h"

#include "proto/message.h"

enum {
    HEADER_MAX_BYTES = 1 + 2 * VARINT_MAX_BYTES
};

static bool malformed(const Record *record, GError **error)
{
    return error_set(error, ERROR_CORRUPT, "malformed record of kind %u", record->kind);
}

bool record_read(Cursor *records, Record *record, GError **error)
{
    const uint8_t *start = records->at;

    record->kind = cursor_u8(records);
    record->table = (uint32_t)cursor_varint(records);
    record->body = cursor_take(records, cursor_varint(records));
    record->whole = (Cursor){start, records->at, false};
    return !records->failed || malformed(record, error);
}

bool record_read_begin(const Record *record, Position *position, GError **error)
{
    Cursor body = record->body;

    position->sequence = cursor_varint(&body);
    position->lsn = cursor_varint(&body);
    position->time_us = (int64_t)cursor_varint(&body);
    return !body.failed || malformed(record, error);
}

void row_read(Cursor *body, Value *row, size_t columns)
{
    Cursor cursor = *body;

    for (size_t i = 0; i < columns; i++) {
        const uint64_t tag = cursor_varint(&cursor);
        if (tag < VALUE_TEXT) {
            row[i] = (Value){NULL, 0, (ValueKind)tag};
        } else {
            row[i] = (Value){(const char *)cursor_take(&cursor, tag - VALUE_TEXT).at, (uint32_t)(tag - VALUE_TEXT),
                             VALUE_TEXT};
        }
    }
    *body = cursor;
}

static void fill_old_row(const Pb__Table *table, Change *change)
{
    const size_t known = table->whole_old_rows ? table->n_columns : table->n_key;

    for (size_t i = 0; i < known; i++) {
        const size_t column = table->whole_old_rows ? i : table->key[i];
        if (change->old_row[column].kind == VALUE_ABSENT) {
            change->old_row[column] = change->new_row[column];
        }
    }
}

bool record_read_change(const Record *record, const Pb__Table *table, Change *change, GError **error)
{
    Cursor body = record->body;

    if (record->kind != RECORD_DELETE) {
        row_read(&body, change->new_row, table->n_columns);
    }
    if (record->kind != RECORD_INSERT) {
        row_read(&body, change->old_row, table->n_columns);
    }
    if (body.failed || cursor_left(&body) > 0) {
        return malformed(record, error);
    }
    if (record->kind == RECORD_UPDATE) {
        fill_old_row(table, change);
    }
    return true;
}

char *record_read_text(const Record *record)
{
    g_autofree char *text = g_strndup((const char *)record->body.at, cursor_left(&record->body));

    return error_printable(text != NULL ? text : "");
}

Mark record_read_mark(const Record *record)
{
    Cursor body = record->body;
    Mark mark = {.token = cursor_u64(&body)};

    mark.captured_us = (int64_t)cursor_u64(&body);
    mark.routed_us = (int64_t)cursor_u64(&body);
    return mark;
}

void *record_read_message(const Record *record, const ProtobufCMessageDescriptor *descriptor, GError **error)
{
    return message_unpack(descriptor, record->body.at, cursor_left(&record->body), error);
}

static bool table_is_valid(const Pb__Table *table)
{
    for (size_t i = 0; i < table->n_key; i++) {
        if (table->key[i] >= table->n_columns) {
            return false;
        }
    }
    return table->n_columns <= MAX_COLUMNS && table->n_map <= MAX_COLUMNS && table->n_key <= table->n_columns;
}

static bool plan_is_valid(const Pb__Plan *plan)
{
    bool is_valid = plan != NULL;

    for (size_t i = 0; is_valid && i < plan->n_tables; i++) {
        is_valid = table_is_valid(plan->tables[i]);
    }
    return is_valid;
}

Pb__Cut *record_read_cut(const Record *record, GError **error)
{
    g_autoptr(Pb__Cut) cut = record_read_message(record, &pb__cut__descriptor, error);

    if (cut == NULL) {
        return NULL;
    }
    const bool is_valid = plan_is_valid(cut->plan) && (cut->former == NULL || plan_is_valid(cut->former));
    return is_valid || malformed(record, error) ? g_steal_pointer(&cut) : NULL;
}

const Pb__Table *record_table(const Record *record, const Pb__Plan *plan, GError **error)
{
    if (plan == NULL || record->table >= plan->n_tables) {
        error_set(error, ERROR_CORRUPT, "a record names table %u, which no cut has described", record->table);
        return NULL;
    }
    return plan->tables[record->table];
}

const Pb__Table *record_apply_table_change(const Record *record, Pb__Plan *plan, GError **error)
{
    g_autoptr(Pb__Table) table =
        record_table(record, plan, error) != NULL ? record_read_message(record, &pb__table__descriptor, error) : NULL;

    if (table == NULL || !(table_is_valid(table) || malformed(record, error))) {
        return NULL;
    }
    message_free(plan->tables[record->table]);
    plan->tables[record->table] = g_steal_pointer(&table);
    return plan->tables[record->table];
}

const char *record_verb(RecordKind kind)
{
    switch (kind) {
    case RECORD_INSERT:
        return "INSERT";
    case RECORD_UPDATE:
        return "UPDATE";
    case RECORD_DELETE:
        return "DELETE";
    default:
        return "TRUNCATE";
    }
}

/* Writes the header, and returns where the body goes. */
static uint8_t *start_record(GString *out, RecordKind kind, uint32_t table, size_t length)
{
    uint8_t *at = bytes_reserve(out, HEADER_MAX_BYTES + length);

    *at++ = (uint8_t)kind;
    return put_varint(put_varint(at, table), length);
}

void record_write(GString *out, RecordKind kind, uint32_t table, const void *body, size_t length)
{
    bytes_advance(out, put_bytes(start_record(out, kind, table, length), body, length));
}

void record_write_begin(GString *out, const Position *position)
{
    uint8_t body[3 * VARINT_MAX_BYTES];
    const uint8_t *end =
        put_varint(put_varint(put_varint(body, position->sequence), position->lsn), (uint64_t)position->time_us);

    record_write(out, RECORD_BEGIN, 0, body, (size_t)(end - body));
}

void record_write_mark(GString *out, const Mark *mark)
{
    const uint64_t fields[] = {mark->token, (uint64_t)mark->captured_us, (uint64_t)mark->routed_us};
    uint8_t *at = start_record(out, RECORD_MARK, 0, sizeof fields);

    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        at = put_integer(at, fields[i], sizeof *fields);
    }
    bytes_advance(out, at);
}

void record_write_message(GString *out, RecordKind kind, uint32_t table, const void *message)
{
    uint8_t *body = start_record(out, kind, table, protobuf_c_message_get_packed_size(message));

    bytes_advance(out, body + protobuf_c_message_pack(message, body));
}

static size_t row_size(const Value *row, size_t columns)
{
    size_t size = 0;

    for (size_t i = 0; i < columns; i++) {
        size += varint_size((uint64_t)row[i].length + row[i].kind) + row[i].length;
    }
    return size;
}

static uint8_t *put_row(uint8_t *at, const Value *row, size_t columns)
{
    for (size_t i = 0; i < columns; i++) {
        at = put_varint(at, (uint64_t)row[i].length + row[i].kind);
        if (row[i].length > 0) {
            at = put_bytes(at, row[i].text, row[i].length);
        }
    }
    return at;
}

void row_write(GString *out, const Value *row, size_t columns)
{
    bytes_advance(out, put_row(bytes_reserve(out, row_size(row, columns)), row, columns));
}

void record_write_row(GString *out, RecordKind kind, uint32_t table, const Value *row, size_t columns)
{
    bytes_advance(out, put_row(start_record(out, kind, table, row_size(row, columns)), row, columns));
}

void record_write_update(GString *out, uint32_t table, Change *change, size_t columns)
{
    for (size_t i = 0; i < columns; i++) {
        Value *new_value = &change->new_row[i];
        Value *old_value = &change->old_row[i];
        /* An unchanged TOASTed value is never NULL. So if the old row has NULL there, the value was just not logged. */
        if (new_value->kind == VALUE_ABSENT && old_value->kind == VALUE_TEXT) {
            *new_value = *old_value;
        }
        if (new_value->kind == VALUE_ABSENT || value_equal(new_value, old_value)) {
            *old_value = (Value){.kind = VALUE_ABSENT};
        }
    }
    uint8_t *at = start_record(out, RECORD_UPDATE, table,
                               row_size(change->new_row, columns) + row_size(change->old_row, columns));
    bytes_advance(out, put_row(put_row(at, change->new_row, columns), change->old_row, columns));
}

bool table_has_in_key(const Pb__Table *table, uint32_t column)
{
    for (size_t i = 0; i < table->n_key; i++) {
        if (table->key[i] == column) {
            return true;
        }
    }
    return false;
}

bool row_is_whole(const Value *row, size_t columns)
{
    for (size_t i = 0; i < columns; i++) {
        if (row[i].kind == VALUE_ABSENT) {
            return false;
        }
    }
    return true;
}

bool rows_have_same_key(const Pb__Table *table, const Value *left, const Value *right)
{
    for (size_t i = 0; i < table->n_key; i++) {
        if (!value_equal(&left[table->key[i]], &right[table->key[i]])) {
            return false;
        }
    }
    return true;
}

void row_keep_identity(const Pb__Table *table, Value *row)
{
    for (size_t column = 0, next_key = 0; table_has_firm_key(table) && column < table->n_columns; column++) {
        if (next_key < table->n_key && table->key[next_key] == column) {
            next_key++;
        } else {
            row[column] = (Value){.kind = VALUE_ABSENT};
        }
    }
}
