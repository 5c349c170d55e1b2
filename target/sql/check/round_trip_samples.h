/* The values that `check --round-trip` writes: for each type, those that a driver or a database is likely to change. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *name; /* PostgreSQL's */
    uint32_t oid;
    int32_t typmod;
    const char *texts[12];
    const char *filler; /* repeated to make long values */
    unsigned repeats[2];
    bool is_key;
} SampleType;

/* Ends with a row of zeros. */
extern const SampleType SAMPLE_TYPES[];

/* Its values as the source would print them. A NULL is among them, unless the type is a key's. */
GPtrArray *sample_type_texts(const SampleType *type);
