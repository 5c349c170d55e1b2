#include "plan/value_hash.h"

#include "plan/type_oids.h"

#include <xxhash.h>

/* A target may store 1.5 as 1.500. */
static size_t length_without_zeros(const Value *number)
{
    size_t length = number->length;

    if (memchr(number->text, '.', length) == NULL) {
        return length;
    }
    while (number->text[length - 1] == '0') {
        length--;
    }
    return length - (number->text[length - 1] == '.');
}

uint64_t value_hash(const Pb__Table *table, const GArray *columns, const Value *values, uint64_t seed)
{
    uint64_t hash = seed;

    for (guint i = 0; i < columns->len; i++) {
        const Value *value = &values[i];
        const bool is_numeric = table->columns[g_array_index(columns, uint32_t, i)]->base_type_oid == OID_NUMERIC;

        if (value->kind == VALUE_TEXT) {
            hash = XXH3_64bits_withSeed(value->text, is_numeric ? length_without_zeros(value) : value->length, hash);
        } else {
            hash = XXH3_64bits_withSeed("", 0, ~hash + value->kind);
        }
    }
    return hash;
}
