/* What is compared in place of a table's rows. */
#pragma once

#include "proto/plan.pb-c.h"

#include <stdbool.h>
#include <xxhash.h>

static inline bool purpose_compares(Pb__Purpose purpose)
{
    return purpose == PB__PURPOSE__VERIFY || purpose == PB__PURPOSE__REPAIR;
}

/* Beside a snapshot for a comparison lies a trail of its digests, under a name that no token has. */
static inline uint64_t digests_name(uint64_t snapshot)
{
    return snapshot ^ 1;
}

/* Of the body of an insert record. The snapshot's name is random, and drawn after the rows were written, so nobody can
 * choose rows for their sum. */
static inline XXH128_hash_t digest_hash(const Pb__Cut *cut, const void *row, size_t length)
{
    return XXH3_128bits_withSeed(row, length, cut->snapshot);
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
