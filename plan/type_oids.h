/* The OIDs of built-in types, which are the same on every server, and how their modifiers are stored. */
#pragma once

#include <stdint.h>

enum {
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_CHAR = 18,
    OID_NAME = 19,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_OID = 26,

    OID_FLOAT4 = 700,
    OID_FLOAT8 = 701,
    OID_MONEY = 790,
    OID_MACADDR = 829,
    OID_INET = 869,
    OID_BPCHAR = 1042,
    OID_VARCHAR = 1043,
    OID_DATE = 1082,
    OID_TIME = 1083,
    OID_TIMESTAMP = 1114,
    OID_TIMESTAMPTZ = 1184,
    OID_INTERVAL = 1186,
    OID_TIMETZ = 1266,
    OID_NUMERIC = 1700,
    OID_REGCLASS = 2205,
    OID_UUID = 2950,
    FIRST_USER_OID = 16384,
};

enum {
    TYPMOD_OFFSET = 4 /* PostgreSQL adds it to the modifier of a numeric or a string */
};

/* The low 11 bits of the modifier, with their sign. */
static inline int typmod_numeric_scale(int32_t typmod)
{
    return (((typmod - TYPMOD_OFFSET) & 0x7FF) ^ 0x400) - 0x400;
}
