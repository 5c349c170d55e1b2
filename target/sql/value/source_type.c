#include "target/sql/value/source_type.h"

#include "plan/type_oids.h"

#include <glib.h>

enum {
    LABEL_CHARACTERS = 63
};

static const struct {
    uint32_t oid;
    SourceType type;
} KNOWN_TYPES[] = {
    {OID_BOOL, {.precision = 1, .max_characters = 1, .is_plain = true}},
    {OID_INT2, {.bytes = 2, .precision = 5, .max_characters = 6, .is_plain = true}},
    {OID_INT4, {.bytes = 4, .precision = 10, .max_characters = 11, .is_plain = true}},
    {OID_INT8, {.bytes = 8, .precision = 19, .max_characters = 20, .is_plain = true}},
    {OID_NUMERIC, {.precision = UNLIMITED, .max_characters = UNLIMITED, .is_plain = true}},
    {OID_FLOAT4, {.bytes = 4, .max_characters = 15, .is_plain = true}},
    {OID_FLOAT8, {.bytes = 8, .max_characters = 24, .is_plain = true}},
    {OID_DATE, {.max_characters = 10, .is_plain = true}},
    {OID_TIME, {.scale = 6, .max_characters = 15, .is_plain = true}},
    {OID_TIMESTAMP, {.scale = 6, .max_characters = 26, .is_plain = true}},
    {OID_TIMESTAMPTZ, {.scale = 6, .max_characters = 26, .is_plain = true}},
    {OID_UUID, {.max_characters = 36, .is_uuid = true, .is_plain = true}},
    {OID_BPCHAR, {.max_characters = UNLIMITED, .is_padded = true}},
    {OID_NAME, {.max_characters = LABEL_CHARACTERS}},
    {OID_CHAR, {.max_characters = 4}},
    {OID_OID, {.max_characters = 10, .is_plain = true}},
    {OID_MONEY, {.max_characters = 32, .is_plain = true}},
    {OID_MACADDR, {.max_characters = 17, .is_plain = true}},
    {OID_INET, {.max_characters = 50, .is_plain = true}},
    {OID_TIMETZ, {.max_characters = 24, .is_plain = true}},
    {OID_INTERVAL, {.max_characters = 80, .is_plain = true}},
};

static void apply_modifier(SourceType *type, uint32_t oid, int32_t typmod)
{
    const int32_t modifier = typmod - TYPMOD_OFFSET;

    if (oid == OID_VARCHAR || oid == OID_BPCHAR) {
        type->max_characters = modifier;
    } else if (oid == OID_NUMERIC) {
        type->precision = modifier >> 16;
        type->scale = typmod_numeric_scale(typmod);
        type->max_characters = MAX(type->precision - type->scale, 1) + MAX(type->scale, 0) + 2;
    } else if (oid == OID_TIME || oid == OID_TIMESTAMP || oid == OID_TIMESTAMPTZ) {
        type->scale = typmod;
    }
}

SourceType source_type_of(const Pb__Column *column)
{
    SourceType type = {.max_characters = column->is_enum ? LABEL_CHARACTERS : UNLIMITED};

    for (size_t i = 0; i < G_N_ELEMENTS(KNOWN_TYPES); i++) {
        if (KNOWN_TYPES[i].oid == column->base_type_oid) {
            type = KNOWN_TYPES[i].type;
        }
    }
    type.logical = logical_type_of(column);
    if (column->base_typmod >= 0) {
        apply_modifier(&type, column->base_type_oid, column->base_typmod);
    }
    return type;
}
