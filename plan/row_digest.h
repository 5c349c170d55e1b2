/* A digest is a sum of the hashes of a table's rows. Digests are compared before any rows are. */
#pragma once

#include "proto/plan.pb-c.h"

#include <stdbool.h>
#include <xxhash.h>

static inline bool purpose_compares(Pb__Purpose purpose)
{
    return purpose == PB__PURPOSE__VERIFY || purpose == PB__PURPOSE__REPAIR;
}

/* `row` is the body of an insert record. The seed is random and is drawn after the rows were written, so nobody can
 * choose rows to get a certain sum. */
static inline XXH128_hash_t digest_hash(uint64_t snapshot, const void *row, size_t length)
{
    return XXH3_128bits_withSeed(row, length, snapshot);
}

static inline void digest_add(Pb__Digest *digest, XXH128_hash_t hash)
{
    digest->rows++;
    digest->low += hash.low64;
    digest->high += hash.high64;
}

static inline bool digest_equal(const Pb__Digest *left, const Pb__Digest *right)
{
    return left->rows == right->rows && left->low == right->low && left->high == right->high;
}
