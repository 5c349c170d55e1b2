/* Source tables and target columns for the tests of this folder. */
#pragma once

#include "plan/type_oids.h"
#include "proto/message.h"
#include "target/sql/value/sql_codec.h"
#include "target/sql/value/sql_types.h"

#include <criterion/criterion.h>

typedef struct {
    uint32_t oid;
    int32_t typmod;
} PgType;

#define PLAIN(name)    \
    {                  \
        OID_##name, -1 \
    }
#define NUMERIC(precision, scale)                              \
    {                                                          \
        OID_NUMERIC, ((precision) << 16 | ((scale)&0x7FF)) + 4 \
    }
#define VARCHAR(length)           \
    {                             \
        OID_VARCHAR, (length) + 4 \
    }
#define BPCHAR(length)           \
    {                            \
        OID_BPCHAR, (length) + 4 \
    }
#define JSON    \
    {           \
        114, -1 \
    }

/* Its first `key_count` columns are the key. */
static inline Pb__Table *table_of_types(const PgType *types, size_t count, uint32_t key_count)
{
    Pb__Table *table = MESSAGE_NEW(table);

    message_take_text(&table->label, g_strdup("public.t"));
    message_take_text(&table->encoding, g_strdup("UTF8"));
    for (uint32_t i = 0; i < count; i++) {
        Pb__Column *column = MESSAGE_NEW(column);
        message_take_text(&column->name, g_strdup_printf("c%u", i));
        column->base_type_oid = types[i].oid;
        column->base_typmod = types[i].typmod;
        MESSAGE_APPEND(table, columns, column);
        if (i < key_count) {
            MESSAGE_APPEND(table, key, i);
        }
    }
    return table;
}

static inline Value text_value(const char *text)
{
    return text != NULL ? (Value){text, (uint32_t)strlen(text), VALUE_TEXT} : (Value){.kind = VALUE_NULL};
}
