/* Turns a run of transactions into blocks, and hands each to a sink. One thread; no I/O of its own. */
#pragma once

#include "proto/plan.pb-c.h"
#include "trail/block.h"

/* Borrows the block. */
typedef bool (*BlockSink)(void *context, const Block *block, GError **error);

/* What the packers of one thread share. */
typedef struct {
    Compressor compressor;
    GString *encoded;
    size_t full_bytes; /* of records, at which a block is handed over */
} Press;

/* The values are zstd's levels. */
typedef enum {
    PRESS_FAST = -3, /* for a trail that stays near the source */
    PRESS_SMALL = 1, /* for one that goes to a distant site */
} PressAim;

Press press_new(PressAim aim);
void press_clear(Press *press);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Press, press_clear)

typedef struct {
    GString *records; /* append a transaction's records here, and call packer_spill() after each */

    Press *press;
    BlockSink sink;
    void *context;
    uint64_t after; /* what the next block names as its predecessor */
    int64_t after_time_us;
    Position committed;     /* the last whole transaction */
    size_t committed_bytes; /* how much of `records` is whole transactions */
    int64_t oldest_us;      /* the time of the first of those */
    Position current;       /* the last transaction that was begun */
    uint32_t part;
} Packer;

/* `end` is where the trail stands. */
Packer packer_new(Press *press, const Position *end, BlockSink sink, void *context);
void packer_clear(Packer *packer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Packer, packer_clear)

void packer_begin(Packer *packer, const Position *position);
/* Hands over what fills a block. */
MUST_CHECK bool packer_spill(Packer *packer, GError **error);
/* `position` is the transaction's, though its LSN may now be that of the commit's end. */
MUST_CHECK bool packer_commit(Packer *packer, const Position *position, GError **error);
/* Hands over the whole transactions, if any are waiting. */
MUST_CHECK bool packer_flush(Packer *packer, GError **error);
/* The same, in a block which says that more is coming. */
MUST_CHECK bool packer_flush_early(Packer *packer, GError **error);

/* Between transactions: hands over a cut, as a transaction and a block of its own. */
MUST_CHECK bool packer_cut(Packer *packer, const Position *position, const Pb__Cut *cut, GError **error);
/* Between transactions: says that what lies before `sequence` is missing from this trail. */
MUST_CHECK bool packer_gap(Packer *packer, uint64_t sequence, GError **error);

/* The same for all up to `position`, and hands over an empty block, so that a reader learns of it at once. */
MUST_CHECK bool packer_show_gap(Packer *packer, const Position *position, GError **error);

static inline bool packer_has_commits(const Packer *packer)
{
    return packer->committed_bytes > 0;
}
