/* A selector yields a set of spokes for a row. A rule compiles to a tree of them, which lives in a pool. */
#pragma once

#include "routing/compile/expression.h"
#include "routing/compile/interval_index.h"
#include "routing/compile/spoke_set.h"

typedef struct Selector Selector;

/* The spokes that want one value of a key. */
typedef struct {
    Datum key; /* first, so that a bucket is its own key in a table */
    uint32_t *spokes;
    uint32_t count;
    const Selector *narrower; /* chooses among them; NULL to take them all */
} Bucket;

typedef struct {
    const Datum *row;
    uint32_t turn; /* 0 or 1: a set stays valid until the next search with the same turn */
    bool failed;   /* set if anything evaluated would raise an error; the result then means nothing */
} Search;

/* Always `spokes`, which are not copied. */
const Selector *selector_fixed(Arena *arena, SpokeSet spokes);
/* Those of `inner` if `condition`, which reads no spoke, holds; otherwise none. */
const Selector *selector_guard(Arena *arena, const Expression *condition, const Selector *inner);
/* Those of `inner` for which `condition` holds. */
const Selector *selector_filter(Arena *arena, const Expression *condition, const Selector *inner);
/* Those of any of `parts`, which are not copied. */
const Selector *selector_union(Arena *arena, const Selector *const *parts, uint32_t count, uint32_t spoke_count);
/* Those in the bucket of `key`'s value. `buckets` is a set of Bucket. */
const Selector *selector_lookup(Arena *arena, const Expression *key, GHashTable *buckets);
/* Those whose interval holds `key`'s value. */
const Selector *selector_range(Arena *arena, const Expression *key, const Interval *list, uint32_t count);

/* No row yields more spokes than this. */
uint32_t selector_breadth(const Selector *selector);
SpokeSet selector_run(const Selector *selector, Search *search);
