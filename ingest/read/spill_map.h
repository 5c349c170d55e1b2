/* A map from numbers to bytes that moves to a temporary SQLite file when it outgrows its memory. Calls may block.
 *
 * A value is aligned for any number or pointer. It stays where it is until it is removed, or spill_map_trim() is
 * called. After a failure, values that were on disk are not found, so call spill_map_check() before trusting a result.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef struct SpillMap SpillMap;

/* Removes the file that a crash has left in `directory`. */
SpillMap *spill_map_new(const char *directory, size_t memory_bytes);
void spill_map_free(SpillMap *map);

/* A full disk is ERROR_FULL. */
MUST_CHECK bool spill_map_check(const SpillMap *map, GError **error);
/* Moves all values to disk if they take more than `memory_bytes`. */
void spill_map_trim(SpillMap *map);

/* `key` must not be in the map. Returns the copy of `value`, which may be changed. */
void *spill_map_add(SpillMap *map, uint64_t key, Cursor value);
/* These return NULL if there is no such key. `length` may be NULL. */
const void *spill_map_find(SpillMap *map, uint64_t key, size_t *length);
void *spill_map_edit(SpillMap *map, uint64_t key);
/* The key must be in the map. */
void spill_map_remove(SpillMap *map, uint64_t key);

/* The users of one map keep their keys apart through these. */
static inline uint64_t spill_key_of_transaction(uint64_t hash)
{
    return hash | UINT64_C(1) << 63;
}

/* `serial` tells apart the transactions that are pending at one time. */
static inline uint64_t spill_key_of_change(uint32_t serial, uint32_t order)
{
    return UINT64_C(1) << 62 | (uint64_t)(serial % (1U << 30)) << 32 | order;
}

/* The first of 2^48 keys that no other caller gets. */
uint64_t spill_map_reserve_keys(SpillMap *map);
