/* Counts the rows of each table that match no spoke. Thread-safe. */
#pragma once

#include "proto/link.pb-c.h"

#include <stdatomic.h>

typedef struct Unrouted Unrouted;

typedef struct {
    atomic_uint_least64_t changes; /* inserts and updates */
    atomic_uint_least64_t rows;    /* in the last snapshot that read the whole table */
} UnroutedCounts;

Unrouted *unrouted_new(void);
void unrouted_free(Unrouted *unrouted);

/* They last as long as `unrouted`. */
UnroutedCounts *unrouted_counts(Unrouted *unrouted, const char *label);
/* NULL if both are 0. */
Pb__UnroutedRows *unrouted_describe(Unrouted *unrouted, const char *label);
