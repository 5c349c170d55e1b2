#include "tests/unit/capture/wire.h"

static GString *add_integer(GString *out, uint64_t value, size_t width)
{
    bytes_advance(out, put_integer(bytes_reserve(out, width), value, width));
    return out;
}

static GString *add_string(GString *out, const char *text)
{
    return g_string_append_len(out, text, (gssize)strlen(text) + 1);
}

GString *wire_begin(uint64_t lsn)
{
    GString *out = add_integer(g_string_new("B"), lsn, 8);

    add_integer(out, 5, 8);         /* time */
    return add_integer(out, 99, 4); /* transaction */
}

GString *wire_commit(uint64_t end_lsn)
{
    GString *out = add_integer(g_string_new("C"), 0, 1);

    add_integer(out, end_lsn - 1, 8);
    add_integer(out, end_lsn, 8);
    return add_integer(out, 5, 8); /* time */
}

GString *wire_relation(uint32_t oid, char identity, const char *columns)
{
    g_auto(GStrv) each = g_strsplit(columns, ",", -1);
    GString *out = add_string(add_string(add_integer(g_string_new("R"), oid, 4), "public"), "t");

    g_string_append_c(out, identity);
    add_integer(out, g_strv_length(each), 2);
    for (char **column = each; *column != NULL; column++) {
        g_auto(GStrv) parts = g_strsplit(*column + (**column == '*'), ":", -1);
        add_string(add_integer(out, **column == '*', 1), parts[0]);
        add_integer(out, g_strv_length(parts) > 1 ? g_ascii_strtoull(parts[1], NULL, 10) : 25, 4);
        add_integer(out, g_strv_length(parts) > 2 ? g_ascii_strtoull(parts[2], NULL, 10) : UINT32_MAX, 4);
    }
    return out;
}

GString *wire_change(char kind, uint32_t oid, const char *tuples)
{
    g_auto(GStrv) each = g_strsplit(tuples, " ", -1);
    GString *out = add_integer(g_string_new_len(&kind, 1), oid, 4);

    for (char **tuple = each; *tuple != NULL; tuple++) {
        Value row[8];
        const size_t count = row_of(*tuple + 1, row);
        g_string_append_c(out, **tuple);
        add_integer(out, count, 2);
        for (size_t i = 0; i < count; i++) {
            g_string_append_c(out, "nut"[row[i].kind]);
            if (row[i].kind == VALUE_TEXT) {
                g_string_append(add_integer(out, row[i].length, 4), row[i].text);
            }
        }
    }
    return out;
}

GString *wire_truncate(const uint32_t *oids)
{
    size_t count = 0;

    while (oids[count] != 0) {
        count++;
    }
    GString *out = add_integer(add_integer(g_string_new("T"), count, 4), 0, 1);
    for (size_t i = 0; i < count; i++) {
        add_integer(out, oids[i], 4);
    }
    return out;
}

GString *wire_message(const char *prefix, uint64_t token)
{
    GString *out = add_integer(add_integer(g_string_new("M"), 1, 1), 123, 8);

    return add_integer(add_integer(add_string(out, prefix), 8, 4), token, 8);
}

GString *wire_stream_abort(void)
{
    return add_integer(add_integer(g_string_new("A"), 99, 4), 100, 4);
}

PgoutputMessage wire_parse(const GString *bytes)
{
    PgoutputMessage message = {0};

    cr_assert(pgoutput_parse(cursor_over(bytes->str, bytes->len), &message, NULL));
    return message;
}
