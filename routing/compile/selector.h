/* A selector finds a set of spokes for a row. A rule compiles to a tree of selectors, which is allocated in an
 * arena. */
#pragma once

#include "routing/compile/expression.h"
#include "routing/compile/interval_index.h"
#include "routing/compile/spoke_set.h"

typedef struct Selector Selector;

/* The spokes that want one value of a key. */
typedef struct {
    Datum key; /* first, so that a pointer to the entry is also a key of the hash table */
    uint32_t *spokes;
    uint32_t count;
    const Selector *narrower; /* chooses among them; NULL to take them all */
} SpokeGroup;

typedef struct {
    const Datum *row;
    uint32_t turn; /* 0 or 1; a result is valid until the next search with the same turn */
    bool failed;   /* an expression would raise an error, so the result is not valid */
} Search;

/* Always `spokes`, which are not copied. */
const Selector *selector_fixed(Arena *arena, SpokeSet spokes);
/* Those of `inner` if `condition`, which reads no spoke, holds; otherwise none. */
const Selector *selector_guard(Arena *arena, const Expression *condition, const Selector *inner);
/* Those of `inner` for which `condition` holds. */
const Selector *selector_filter(Arena *arena, const Expression *condition, const Selector *inner);
/* Those of any of `parts`, which are not copied. */
const Selector *selector_union(Arena *arena, const Selector *const *parts, uint32_t count, uint32_t spoke_count);
/* Those in the entry for `key`'s value. `groups` is a set of SpokeGroup. */
const Selector *selector_lookup(Arena *arena, const Expression *key, GHashTable *groups);
/* Those whose interval holds `key`'s value. */
const Selector *selector_range(Arena *arena, const Expression *key, const Interval *list, uint32_t count);

/* No row gets more spokes than this. */
uint32_t selector_max_spokes(const Selector *selector);
SpokeSet selector_run(const Selector *selector, Search *search);
