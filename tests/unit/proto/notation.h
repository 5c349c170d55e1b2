/* Rows, records and plans written as short strings. All inline, since the tests of several folders use it.
 *
 * A row is "1,north,~,?": ~ is NULL and ? is absent. A record is its kind's letter, then its table, then its rows:
 * "I0:1,a", "U0:new/old", "D0:1,?", "T0". "B7" begins transaction 7, "M9" is the mark 9, and "C" is a cut. */
#pragma once

#include "proto/message.h"
#include "proto/record.h"

#include <criterion/criterion.h>
#include <inttypes.h>

enum {
    TEST_EPOCH = 77
};

#define assert_text(actual, expected)                                                                      \
    do {                                                                                                   \
        const char *found_text = (actual);                                                                 \
        const char *wanted_text = (expected);                                                              \
        cr_assert_str_eq(found_text, wanted_text, "found \"%s\", wanted \"%s\"", found_text, wanted_text); \
    } while (0)

/* Takes over `text`, and returns a copy that lasts as long as the test. */
static inline const char *lasting(GString *text)
{
    g_autofree char *taken = g_string_free(text, FALSE);
    return g_intern_string(taken);
}

static inline GString *next_word(GString *text)
{
    return text->len > 0 ? g_string_append_c(text, ' ') : text;
}

static inline Position position_at(uint64_t sequence)
{
    return (Position){TEST_EPOCH, sequence, sequence * 100, (int64_t)sequence * 1000, {0}};
}

static inline Value value_of(const char *text)
{
    if (strcmp(text, "~") == 0 || strcmp(text, "?") == 0) {
        return (Value){.kind = *text == '~' ? VALUE_NULL : VALUE_ABSENT};
    }
    return (Value){g_intern_string(text), (uint32_t)strlen(text), VALUE_TEXT};
}

/* Returns the number of columns. */
static inline size_t row_of(const char *text, Value *row)
{
    g_auto(GStrv) values = g_strsplit(text, ",", -1);
    size_t count = 0;

    for (; values[count] != NULL; count++) {
        row[count] = value_of(values[count]);
    }
    return count;
}

static inline const char *row_text(const Value *row, size_t columns)
{
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < columns; i++) {
        g_string_append(text, i > 0 ? "," : "");
        if (row[i].kind == VALUE_TEXT) {
            g_string_append_len(text, row[i].text, row[i].length);
        } else {
            g_string_append_c(text, row[i].kind == VALUE_NULL ? '~' : '?');
        }
    }
    return lasting(text);
}

/* Any one record but a cut. An update's rows are as the source gives them. */
static inline void write_record(GString *out, const char *word)
{
    const RecordKind kind = (RecordKind)word[0];
    char *rest = NULL;
    const uint32_t number = (uint32_t)g_ascii_strtoull(word + 1, &rest, 10);
    g_auto(GStrv) rows = g_strsplit(rest + (*rest == ':'), "/", 2);
    g_autofree Change *change = g_new(Change, 1);

    if (kind == RECORD_BEGIN) {
        const Position position = position_at(number);
        record_write_begin(out, &position);
    } else if (kind == RECORD_MARK) {
        record_write(out, kind, 0, &(uint64_t){GUINT64_TO_BE(number)}, sizeof(uint64_t));
    } else if (kind == RECORD_UPDATE) {
        row_of(rows[1], change->old_row);
        record_write_update(out, number, change, row_of(rows[0], change->new_row));
    } else if (kind == RECORD_INSERT || kind == RECORD_DELETE) {
        record_write_row(out, kind, number, change->new_row, row_of(rows[0], change->new_row));
    } else {
        record_write(out, kind, number, "", 0);
    }
}

static inline GString *records_of(const char *script)
{
    g_auto(GStrv) words = g_strsplit(script, " ", -1);
    GString *records = g_string_new(NULL);

    for (char **word = words; *word != NULL; word++) {
        write_record(records, *word);
    }
    return records;
}

/* The values as they are stored, with no gaps filled in. */
static inline void describe_rows(GString *text, const Record *record)
{
    Cursor body = record->body;
    Value values[32];
    size_t count = 0;

    while (cursor_left(&body) > 0 && count < G_N_ELEMENTS(values)) {
        const uint64_t tag = cursor_varint(&body);
        const Cursor bytes = cursor_take(&body, tag < 2 ? 0 : tag - 2);
        values[count++] = (Value){(const char *)bytes.at, (uint32_t)cursor_left(&bytes), (ValueKind)MIN(tag, 2)};
    }
    if (record->kind == RECORD_UPDATE) {
        g_string_append_printf(text, ":%s/%s", row_text(values, count / 2), row_text(values + count / 2, count / 2));
    } else {
        g_string_append_printf(text, ":%s", row_text(values, count));
    }
}

static inline void describe_records(GString *text, Cursor records)
{
    while (cursor_left(&records) > 0) {
        Record record;
        cr_assert(record_read(&records, &record, NULL));
        g_string_append_c(next_word(text), (char)record.kind);
        if (record.kind == RECORD_BEGIN || record.kind == RECORD_MARK) {
            g_string_append_printf(text, "%" PRIu64,
                                   record.kind == RECORD_MARK ? cursor_u64(&record.body) : cursor_varint(&record.body));
        } else if (strchr("CSE", (int)record.kind) == NULL) {
            g_string_append_printf(text, "%u", record.table);
        }
        if (strchr("IUD", (int)record.kind) != NULL) {
            describe_rows(text, &record);
        }
    }
}

static inline void add_leaf(Pb__Table *table, uint32_t oid)
{
    Pb__Leaf *leaf = MESSAGE_NEW(leaf);

    leaf->oid = oid;
    MESSAGE_APPEND(table->on_source, leaves, leaf);
}

/* A table of the text columns id, zone and body, keyed by the first and with whole old rows. */
static inline Pb__Table *add_table(Pb__Cut *cut, const char *label, const char *where)
{
    static const char *const names[] = {"id", "zone", "body"};
    Pb__Table *table = MESSAGE_NEW(table);

    table->label = g_strdup(label);
    table->routing->where = g_strdup(where);
    table->whole_old_rows = true;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        Pb__Column *column = MESSAGE_NEW(column);
        column->name = g_strdup(names[i]);
        column->logged_name = g_strdup(names[i]);
        column->type_oid = column->base_type_oid = 25;
        column->typmod = -1;
        column->equal_by_bytes = true;
        MESSAGE_APPEND(table, columns, column);
    }
    MESSAGE_APPEND(table, key, (uint32_t)0);
    MESSAGE_APPEND(cut->plan, tables, table);
    return table;
}

/* A spoke with the list var `zones`, given as "n,s". */
static inline void add_spoke(Pb__Cut *cut, const char *name, const char *zones)
{
    g_auto(GStrv) each = g_strsplit(zones, ",", -1);
    Pb__Spoke *spoke = MESSAGE_NEW(spoke);
    Pb__Var *var = MESSAGE_NEW(var);

    spoke->name = g_strdup(name);
    var->name = g_strdup("zones");
    var->is_list = true;
    for (char **zone = each; *zone != NULL; zone++) {
        Pb__Scalar *scalar = MESSAGE_NEW(scalar);
        Pb__Constant *constant = MESSAGE_NEW(constant);
        scalar->text = g_strdup(*zone);
        MESSAGE_APPEND(var, values, scalar);
        constant->type = g_strdup("text");
        constant->spelling = g_strdup(*zone);
        constant->canonical = g_strdup(*zone);
        MESSAGE_APPEND(cut->plan, constants, constant);
    }
    MESSAGE_APPEND(spoke, vars, var);
    MESSAGE_APPEND(cut->plan, spokes, spoke);
}

/* Table 0 is routed by zone, and table 1 goes everywhere. There are no spokes yet. */
static inline void add_load(Pb__Cut *cut, const char *spoke, const char *label)
{
    Pb__Load *load = MESSAGE_NEW(load);

    load->spoke = g_strdup(spoke);
    MESSAGE_APPEND(load, tables, g_strdup(label));
    MESSAGE_APPEND(cut, loads, load);
    cut->snapshot = 55;
}

static inline Pb__Cut *sample_cut(void)
{
    Pb__Cut *cut = MESSAGE_NEW(cut);

    cut->plan = MESSAGE_NEW(plan);
    add_table(cut, "public.parcel", "zone = ANY(spoke.zones)");
    add_table(cut, "public.memo", "");
    return cut;
}

/* `*error` must have the code, and `part` in its message. Clears it. */
static inline void assert_error(GError **error, ErrorCode code, const char *part)
{
    cr_assert_not_null(*error);
    cr_assert(error_is(*error, code) && strstr((*error)->message, part) != NULL, "code %d: %s", (*error)->code,
              (*error)->message);
    g_clear_error(error);
}
