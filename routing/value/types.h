/* The PostgreSQL types that rules know, and how their values compare. */
#pragma once

#include "routing/value/arena.h"
#include "routing/value/datum.h"

/* The outcomes of a comparison. An operator is the set of outcomes for which it is true. */
typedef enum {
    ORDER_LESS = 1,
    ORDER_EQUAL = 2,
    ORDER_GREATER = 4,
    ORDER_ANY = ORDER_LESS | ORDER_EQUAL | ORDER_GREATER,
} Order;

/* False for = and <>, which need only equality. */
static inline bool order_is_needed(Order accepted)
{
    return ((accepted & ORDER_LESS) != 0) != ((accepted & ORDER_GREATER) != 0);
}

typedef struct ValueType ValueType;

/* Types of one category can be compared, once they are converted to one family. */
typedef enum {
    CATEGORY_BOOLEAN,
    CATEGORY_NUMBER,
    CATEGORY_STRING,
    CATEGORY_UUID,
    CATEGORY_TIME,
    CATEGORY_ENUM,
} TypeCategory;

/* Types whose datums have the same representation. The functions take pointers to datums that are present. */
typedef struct {
    const char *noun; /* for messages */
    TypeCategory category;
    GCompareFunc compare; /* by bytes for strings, padding included, and for an enum's labels */
    GEqualFunc equal;
    GHashFunc hash;
    uint64_t (*rank)(const Datum *datum); /* grows with the datum; unequal datums may have the same rank */
} TypeFamily;

struct ValueType {
    uint32_t oid;
    const char *name; /* as SQL spells it */
    const TypeFamily *family;
    /* DATUM_FAILED unless `text` is as PostgreSQL prints it. The datum may point into `text`. */
    Datum (*parse)(const ValueType *type, const char *text, uint32_t length);
    int promotion;      /* within a category, PostgreSQL implicitly converts the lower to the higher */
    int64_t largest;    /* of an integer type */
    GHashTable *labels; /* of an enum: a set of Datum, which point into the sorted array `first_label` */
    const Datum *first_label;
};

extern const ValueType TYPE_BOOLEAN;
extern const ValueType TYPE_SMALLINT;
extern const ValueType TYPE_INTEGER;
extern const ValueType TYPE_BIGINT;
extern const ValueType TYPE_NUMERIC;
extern const ValueType TYPE_REAL;
extern const ValueType TYPE_DOUBLE;
extern const ValueType TYPE_TEXT;
extern const ValueType TYPE_VARCHAR;
extern const ValueType TYPE_CHAR;
extern const ValueType TYPE_UUID;
extern const ValueType TYPE_DATE;
extern const ValueType TYPE_TIMESTAMP;
extern const ValueType TYPE_TIMESTAMPTZ;

/* NULL unless it is one of the types above. */
const ValueType *type_built_in(uint32_t oid);
/* Copies its arguments. A datum of this type is a label's text, which need not be among `labels`. */
const ValueType *type_enum_new(Arena *arena, uint32_t oid, const char *name, char *const *labels, size_t count);

static inline bool type_is(const ValueType *type, TypeCategory category)
{
    return type->family->category == category;
}

static inline bool type_is_integer(const ValueType *type)
{
    return type->family == TYPE_BIGINT.family;
}

static inline bool type_is_float(const ValueType *type)
{
    return type->family == TYPE_DOUBLE.family;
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

/* Sorts `datums` in place, and borrows them. */
DatumSet datum_set_make(const TypeFamily *family, Datum *datums, size_t count);
/* Returns 2i + 1 if `datum` equals member i, and 2i if it lies just below member i. */
uint32_t datum_set_locate(const TypeFamily *family, DatumSet set, const Datum *datum);
