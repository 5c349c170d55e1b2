#include "routing/value/types.h"

#include "plan/type_oids.h"
#include "routing/value/datetime.h"
#include "routing/value/decimal.h"
#include "routing/value/floats.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    UUID_BYTES = 36
};

static Datum integer_parse(const ValueType *type, const char *text, uint32_t length)
{
    return decimal_parse_integer(text, length, type->largest);
}

static Datum numeric_parse(G_GNUC_UNUSED const ValueType *type, const char *text, uint32_t length)
{
    return decimal_parse(text, length);
}

static Datum real_parse(const ValueType *type, const char *text, uint32_t length)
{
    return float_parse(text, length, type == &TYPE_REAL ? FLOAT_SINGLE : FLOAT_DOUBLE);
}

static Datum date_parse(G_GNUC_UNUSED const ValueType *type, const char *text, uint32_t length)
{
    return datetime_parse_date(text, length);
}

static Datum timestamp_parse(const ValueType *type, const char *text, uint32_t length)
{
    return datetime_parse_timestamp(text, length, type == &TYPE_TIMESTAMPTZ ? "+00" : "");
}

static int integer_compare(const void *left, const void *right)
{
    return SIGN_OF_DIFFERENCE(((const Datum *)left)->integer, ((const Datum *)right)->integer);
}

static gboolean integer_equal(const void *left, const void *right)
{
    return integer_compare(left, right) == 0;
}

static uint64_t integer_rank(const Datum *datum)
{
    return (uint64_t)datum->integer - (uint64_t)INT64_MIN;
}

static guint integer_hash(const void *datum)
{
    const uint64_t bits = (uint64_t)((const Datum *)datum)->integer;

    return (guint)(bits + (bits >> 32));
}

static Datum text_parse(G_GNUC_UNUSED const ValueType *type, const char *text, uint32_t length)
{
    return datum_text(text, length);
}

/* In the form that PostgreSQL prints, uuids sort like their texts. */
static Datum uuid_parse(G_GNUC_UNUSED const ValueType *type, const char *text, uint32_t length)
{
    return length == UUID_BYTES ? datum_text(text, length) : datum_without_value(DATUM_FAILED);
}

static int text_compare(const void *left, const void *right)
{
    const Datum *a = left;
    const Datum *b = right;
    const int order = memcmp(a->text, b->text, MIN(a->length, b->length));

    return order != 0 ? order : SIGN_OF_DIFFERENCE(a->length, b->length);
}

static gboolean text_equal(const void *left, const void *right)
{
    const Datum *a = left;
    const Datum *b = right;

    return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
}

static uint64_t text_rank(const Datum *datum)
{
    uint64_t prefix = 0;

    for (uint32_t i = 0; i < sizeof prefix; i++) {
        prefix = prefix << 8 | (i < datum->length ? (uint8_t)datum->text[i] : 0U);
    }
    return prefix;
}

static guint text_hash(const void *datum)
{
    const Datum *text = datum;

    return (guint)XXH3_64bits(text->text, text->length);
}

static gboolean numeric_equal(const void *left, const void *right)
{
    return decimal_is_integer(left) && decimal_is_integer(right) ? integer_equal(left, right)
                                                                 : !decimal_is_integer(left) && text_equal(left, right);
}

static guint numeric_hash(const void *datum)
{
    return decimal_is_integer(datum) ? integer_hash(datum) : text_hash(datum);
}

static uint64_t numeric_rank(const Datum *datum)
{
    const Datum millionths = datum_integer(decimal_millionths(datum));

    return integer_rank(&millionths);
}

/* The type's output function prints a letter, and its cast to text a word. */
static Datum boolean_parse(G_GNUC_UNUSED const ValueType *type, const char *text, uint32_t length)
{
    const bool is_true = text_spells(text, length, "t") || text_spells(text, length, "true");
    const bool is_false = text_spells(text, length, "f") || text_spells(text, length, "false");

    return is_true || is_false ? datum_integer(is_true) : datum_without_value(DATUM_FAILED);
}

#define AS_INTEGERS integer_compare, integer_equal, integer_hash, integer_rank
#define AS_BYTES text_compare, text_equal, text_hash, text_rank

static const TypeFamily BOOLEANS = {"a condition", CATEGORY_BOOLEAN, AS_INTEGERS};
static const TypeFamily INTEGERS = {"an integer", CATEGORY_NUMBER, AS_INTEGERS};
static const TypeFamily NUMERICS = {"a numeric",   CATEGORY_NUMBER, decimal_compare,
                                    numeric_equal, numeric_hash,    numeric_rank};
static const TypeFamily FLOATS = {"a float", CATEGORY_NUMBER, AS_INTEGERS};
static const TypeFamily STRINGS = {"text", CATEGORY_STRING, AS_BYTES};
static const TypeFamily UUIDS = {"a uuid", CATEGORY_UUID, AS_BYTES};
static const TypeFamily DATES = {"a date", CATEGORY_TIME, AS_INTEGERS};
static const TypeFamily TIMESTAMPS = {"a timestamp", CATEGORY_TIME, AS_INTEGERS};

const ValueType TYPE_BOOLEAN = {OID_BOOL, "boolean", &BOOLEANS, .parse = boolean_parse};
const ValueType TYPE_SMALLINT = {OID_INT2, "smallint", &INTEGERS, integer_parse, .promotion = 1, .largest = INT16_MAX};
const ValueType TYPE_INTEGER = {OID_INT4, "integer", &INTEGERS, integer_parse, .promotion = 2, .largest = INT32_MAX};
const ValueType TYPE_BIGINT = {OID_INT8, "bigint", &INTEGERS, integer_parse, .promotion = 3, .largest = INT64_MAX};
const ValueType TYPE_NUMERIC = {OID_NUMERIC, "numeric", &NUMERICS, numeric_parse, .promotion = 4};
const ValueType TYPE_REAL = {OID_FLOAT4, "real", &FLOATS, real_parse, .promotion = 5};
const ValueType TYPE_DOUBLE = {OID_FLOAT8, "double precision", &FLOATS, real_parse, .promotion = 6};
const ValueType TYPE_TEXT = {OID_TEXT, "text", &STRINGS, .parse = text_parse};
const ValueType TYPE_VARCHAR = {OID_VARCHAR, "varchar", &STRINGS, .parse = text_parse};
const ValueType TYPE_CHAR = {OID_BPCHAR, "bpchar", &STRINGS, .parse = text_parse};
const ValueType TYPE_UUID = {OID_UUID, "uuid", &UUIDS, .parse = uuid_parse};
const ValueType TYPE_DATE = {OID_DATE, "date", &DATES, date_parse, .promotion = 1};
const ValueType TYPE_TIMESTAMP = {OID_TIMESTAMP, "timestamp", &TIMESTAMPS, timestamp_parse, .promotion = 2};
const ValueType TYPE_TIMESTAMPTZ = {OID_TIMESTAMPTZ, "timestamptz", &TIMESTAMPS, timestamp_parse, .promotion = 3};

const ValueType *type_built_in(uint32_t oid)
{
    static const ValueType *const types[] = {
        &TYPE_BOOLEAN, &TYPE_SMALLINT, &TYPE_INTEGER, &TYPE_BIGINT, &TYPE_NUMERIC, &TYPE_REAL,      &TYPE_DOUBLE,
        &TYPE_TEXT,    &TYPE_VARCHAR,  &TYPE_CHAR,    &TYPE_UUID,   &TYPE_DATE,    &TYPE_TIMESTAMP, &TYPE_TIMESTAMPTZ,
    };

    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (types[i]->oid == oid) {
            return types[i];
        }
    }
    return NULL;
}

/* Each enum has its own family, because values of two enums cannot be compared. */
const ValueType *type_enum_new(Arena *arena, uint32_t oid, const char *name, char *const *labels, size_t count)
{
    TypeFamily *family = ARENA_ARRAY(arena, TypeFamily, 1);
    ValueType *type = ARENA_ARRAY(arena, ValueType, 1);
    Datum *keys = ARENA_ARRAY(arena, Datum, count);

    *family = (TypeFamily){arena_text(arena, g_strconcat("a label of ", name, NULL)), CATEGORY_ENUM, AS_BYTES};
    *type = (ValueType){oid, arena_copy(arena, name, strlen(name)), family, .parse = text_parse};
    type->labels = arena_adopt(arena, g_hash_table_new(text_hash, text_equal), (GDestroyNotify)g_hash_table_unref);
    for (size_t i = 0; i < count; i++) {
        keys[i] = datum_text(arena_copy(arena, labels[i], strlen(labels[i])), strlen(labels[i]));
        g_hash_table_add(type->labels, &keys[i]);
    }
    type->first_label = keys;
    return type;
}

DatumSet datum_set_make(const TypeFamily *family, Datum *datums, size_t count)
{
    size_t present = 0;
    uint32_t distinct = 0;

    for (size_t i = 0; i < count; i++) {
        if (datums[i].state == DATUM_PRESENT) {
            datums[present++] = datums[i];
        }
    }
    qsort(datums, present, sizeof *datums, family->compare);
    for (size_t i = 0; i < present; i++) {
        if (distinct == 0 || !family->equal(&datums[distinct - 1], &datums[i])) {
            datums[distinct++] = datums[i];
        }
    }
    return (DatumSet){datums, distinct, present < count};
}

uint32_t datum_set_locate(const TypeFamily *family, DatumSet set, const Datum *datum)
{
    uint32_t low = 0;
    uint32_t high = set.count;

    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        const int order = family->compare(datum, &set.members[middle]);

        if (order == 0) {
            return 2 * middle + 1;
        }
        low = order > 0 ? middle + 1 : low;
        high = order > 0 ? high : middle;
    }
    return 2 * low;
}
