#include "routing/types.h"

#include "proto/type_oids.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    BIGINT_MAX_DIGITS = 19
};

static Datum integer_parse(const ValueType *type, const char *text, uint32_t length)
{
    const uint32_t sign_bytes = length > 0 && text[0] == '-' ? 1 : 0;
    const uint32_t digits = length - sign_bytes;
    uint64_t magnitude = 0;

    if (digits == 0 || digits > BIGINT_MAX_DIGITS || (text[sign_bytes] == '0' && length > 1)) {
        return datum_without_value(DATUM_FAILED);
    }
    for (uint32_t i = sign_bytes; i < length; i++) {
        const unsigned digit = (unsigned)(text[i] - '0');
        if (digit > 9) {
            return datum_without_value(DATUM_FAILED);
        }
        magnitude = magnitude * 10 + digit;
    }
    if (magnitude > (uint64_t)type->largest + sign_bytes) {
        return datum_without_value(DATUM_FAILED);
    }
    return datum_integer((int64_t)(sign_bytes > 0 ? -magnitude : magnitude));
}

static int integer_compare(const void *left, const void *right)
{
    const Datum *a = left;
    const Datum *b = right;

    return (a->integer > b->integer) - (a->integer < b->integer);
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
    return (Datum){.text = text, .length = length, .state = DATUM_PRESENT};
}

static int text_compare(const void *left, const void *right)
{
    const Datum *a = left;
    const Datum *b = right;
    const int order = memcmp(a->text, b->text, MIN(a->length, b->length));

    return order != 0 ? order : (a->length > b->length) - (a->length < b->length);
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

static bool spells(const char *text, uint32_t length, const char *word)
{
    return length == strlen(word) && memcmp(text, word, length) == 0;
}

/* The type's output function prints a letter, and its cast to text a word. */
static Datum boolean_parse(G_GNUC_UNUSED const ValueType *type, const char *text, uint32_t length)
{
    const bool is_true = spells(text, length, "t") || spells(text, length, "true");
    const bool is_false = spells(text, length, "f") || spells(text, length, "false");

    return is_true || is_false ? datum_integer(is_true) : datum_without_value(DATUM_FAILED);
}

static const TypeFamily BOOLEANS = {
    .noun = "a condition",
    .constant = &TYPE_BOOLEAN,
    .compare = integer_compare,
    .equal = integer_equal,
    .hash = integer_hash,
    .rank = integer_rank,
};

static const TypeFamily INTEGERS = {
    .noun = "an integer",
    .constant = &TYPE_BIGINT,
    .compare = integer_compare,
    .equal = integer_equal,
    .hash = integer_hash,
    .rank = integer_rank,
};

static const TypeFamily TEXTS = {
    .noun = "text",
    .constant = &TYPE_TEXT,
    .collated = true,
    .compare = text_compare,
    .equal = text_equal,
    .hash = text_hash,
    .rank = text_rank,
};

const ValueType TYPE_BOOLEAN = {OID_BOOL, "boolean", &BOOLEANS, boolean_parse, 0};
static const ValueType TYPE_SMALLINT = {OID_INT2, "smallint", &INTEGERS, integer_parse, INT16_MAX};
static const ValueType TYPE_INTEGER = {OID_INT4, "integer", &INTEGERS, integer_parse, INT32_MAX};
const ValueType TYPE_BIGINT = {OID_INT8, "bigint", &INTEGERS, integer_parse, INT64_MAX};
const ValueType TYPE_TEXT = {OID_TEXT, "text", &TEXTS, text_parse, 0};
static const ValueType TYPE_VARCHAR = {OID_VARCHAR, "varchar", &TEXTS, text_parse, 0};

const ValueType *type_of_column(uint32_t base_type_oid)
{
    static const ValueType *const types[] = {&TYPE_SMALLINT, &TYPE_INTEGER, &TYPE_BIGINT, &TYPE_TEXT, &TYPE_VARCHAR};

    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (types[i]->oid == base_type_oid) {
            return types[i];
        }
    }
    return NULL;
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
