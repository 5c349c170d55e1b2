/* The values that rules compute with, and the PostgreSQL types that they stand for. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    DATUM_NULL,
    DATUM_PRESENT,
    DATUM_FAILED, /* PostgreSQL would raise an error */
} DatumState;

typedef struct {
    union {
        int64_t integer;  /* also a boolean, as 0 or 1 */
        const char *text; /* borrowed and not terminated */
    };
    uint32_t length;
    DatumState state;
} Datum;

/* The outcomes of a comparison. An operator is the set of those that it accepts. */
typedef enum {
    ORDER_LESS = 1,
    ORDER_EQUAL = 2,
    ORDER_GREATER = 4,
    ORDER_ANY = ORDER_LESS | ORDER_EQUAL | ORDER_GREATER,
} Order;

typedef struct ValueType ValueType;

/* Types that compare with one another. The functions take pointers to datums that are present. */
typedef struct {
    const char *noun;          /* for messages */
    const ValueType *constant; /* what literals and vars are read as: the widest member */
    bool collated;
    GCompareFunc compare;
    GEqualFunc equal;
    GHashFunc hash;
    uint64_t (*rank)(const Datum *datum); /* never less for a greater datum, but unequal ones may tie */
} TypeFamily;

struct ValueType {
    uint32_t oid;
    const char *name; /* as SQL spells it */
    const TypeFamily *family;
    /* DATUM_FAILED unless `text` is as PostgreSQL prints it. The datum may point into `text`. */
    Datum (*parse)(const ValueType *type, const char *text, uint32_t length);
    int64_t largest; /* of an integer type */
};

extern const ValueType TYPE_BOOLEAN;
extern const ValueType TYPE_BIGINT;
extern const ValueType TYPE_TEXT;

/* NULL if rules cannot read columns of that type. */
const ValueType *type_of_column(uint32_t base_type_oid);

static inline Datum datum_integer(int64_t integer)
{
    return (Datum){.integer = integer, .state = DATUM_PRESENT};
}

static inline Datum datum_without_value(DatumState state)
{
    return (Datum){.state = state};
}

static inline bool datum_is_true(Datum datum)
{
    return datum.state == DATUM_PRESENT && datum.integer != 0;
}

/* Unlike in SQL, two nulls are the same. */
static inline bool datum_same(const TypeFamily *family, const Datum *left, const Datum *right)
{
    return left->state == right->state && (left->state != DATUM_PRESENT || family->equal(left, right));
}

typedef struct {
    const Datum *members; /* present, ascending and distinct */
    uint32_t count;
    bool has_null;
} DatumSet;

/* Makes a set in the place of `datums`. */
DatumSet datum_set_make(const TypeFamily *family, Datum *datums, size_t count);
/* Where `datum` falls: 2i + 1 if it equals member i, and 2i if it lies just below. */
uint32_t datum_set_locate(const TypeFamily *family, DatumSet set, const Datum *datum);
