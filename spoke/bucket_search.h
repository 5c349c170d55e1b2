/* Finds the buckets in which the target's rows differ from those that the hub keeps. It compares the sums of buckets,
 * and splits those that differ, until another split would cost more bytes on the link than it saves. */
#pragma once

#include "base/scratch_file.h"
#include "spoke/row_queries.h"

typedef enum {
    DIFFERENT_NONE,
    DIFFERENT_FEW,  /* all of them are in the buckets that were found */
    DIFFERENT_MANY, /* or the table is small: it is cheapest to compare all rows */
    DIFFERENT_MOST, /* it is cheapest to replace all rows */
} DifferentRows;

typedef struct {
    /* The caller sets these. All borrowed. */
    const KeptTable *table;
    const Pb__RowView *view;
    ScratchFile *entries; /* a BucketEntry for each of the target's rows */
    Pb__Digest held;      /* of those rows */

    DifferentRows found;
    /* For DIFFERENT_FEW. */
    Pb__Digest wanted; /* of the source's rows, under the view */
    uint32_t depth;
    GArray *numbers; /* of the buckets, as uint32_t; the caller frees it, unless it is NULL */
} BucketSearch;

MUST_CHECK bool bucket_search_run(BucketSearch *search, const Pb__KeptRows *kept, GError **error);

/* The buckets that were found. */
Buckets bucket_search_buckets(const BucketSearch *search);
/* Takes as many from the start of `rest` as one query may name. */
Buckets bucket_search_take_part(Buckets *rest);
