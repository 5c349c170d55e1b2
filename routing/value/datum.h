/* A value that a rule computes with. It does not record its type. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define SIGN_OF_DIFFERENCE(left, right) (((left) > (right)) - ((left) < (right)))

typedef enum {
    DATUM_NULL,
    DATUM_PRESENT,
    DATUM_FAILED, /* PostgreSQL would raise an error */
} DatumState;

typedef struct {
    union {
        int64_t integer;  /* also a boolean, a float, a date or a timestamp */
        const char *text; /* borrowed and not terminated */
    };
    uint32_t length;
    DatumState state;
} Datum;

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

static inline Datum datum_text(const char *text, size_t length)
{
    return (Datum){.text = text, .length = (uint32_t)length, .state = DATUM_PRESENT};
}

static inline bool text_spells(const char *text, size_t length, const char *word)
{
    return length == strlen(word) && memcmp(text, word, length) == 0;
}
