/* Sorts a table's rows into buckets, in the same way on the hub and on a spoke. No I/O.
 *
 * Each row has a *place*, which is a hash of 32 bits. At a depth of d, the first d bits of the place are the number of
 * the row's bucket. So the one bucket of depth 0 is the whole table. */
#pragma once

#include "plan/row_digest.h"
#include "proto/record.h"
#include "proto/row_query.pb-c.h"

enum {
    MAX_BUCKET_DEPTH = 32,
    MAX_QUERY_SUMS = 1 << 19,
};

typedef struct {
    XXH128_hash_t whole;
    uint32_t place;
} RowHash;

typedef struct RowHasher RowHasher;

/* Borrows the view. */
RowHasher *row_hasher_new(const Pb__RowView *view, uint64_t snapshot);
void row_hasher_free(RowHasher *hasher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowHasher, row_hasher_free)

RowHash row_hasher_hash(RowHasher *hasher, const Value *row);
/* The same for the body of an insert record. */
RowHash row_hasher_hash_record(RowHasher *hasher, Cursor body);

/* Whether `whole` is digest_hash() of the row as it is. */
static inline bool row_view_is_exact(const Pb__RowView *view)
{
    return view->n_skipped + view->n_trimmed == 0;
}

/* What a row adds to the sum of its bucket. */
typedef struct {
    uint32_t place;
    uint32_t summand;
} BucketEntry;

static inline BucketEntry bucket_entry(RowHash hash)
{
    return (BucketEntry){hash.place, (uint32_t)hash.whole.low64};
}

/* Some buckets of one depth. */
typedef struct {
    uint32_t depth;
    const uint32_t *numbers; /* ascending; borrowed */
    size_t count;
} Buckets;

/* The first bucket of that depth. */
Buckets buckets_first(uint32_t depth);
/* The index of the bucket that holds the place, or a negative number. */
int64_t buckets_find(const Buckets *buckets, uint32_t place);
/* `sums` has 2^`split_bits` for each of the buckets. Returns false, and adds nothing, if the row is in none of them. */
bool buckets_add(const Buckets *buckets, uint32_t split_bits, BucketEntry entry, uint32_t *sums);
/* The number of the bucket that the sum at `index` is for. */
uint32_t buckets_split_number(const Buckets *buckets, uint32_t split_bits, size_t index);

/* Sets the query's `depth` and `gaps`. Free the gaps with g_free(). */
void row_query_set_buckets(Pb__RowQuery *query, const Buckets *buckets);
/* Checks all of a query that has come from outside, and returns the numbers of its buckets. Fails with ERROR_CORRUPT.
 */
uint32_t *row_query_read_buckets(const Pb__RowQuery *query, GError **error);
/* The name of the answer. It is even, and the name of every snapshot from capture is odd. */
uint64_t row_query_name(const Pb__RowQuery *query);
