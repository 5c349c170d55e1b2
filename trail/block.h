/* A block: the unit in which a trail is checksummed, compressed, stored and shipped.
 *
 *   checksum:8 length:4 envelope-length:1 envelope payload
 *
 * `length` counts the whole block, and the XXH3 checksum covers all that comes after it. A block holds whole
 * transactions, or one part of a single transaction that is too large for one, or nothing, to show a gap. No I/O. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "proto/record.h"

#include <zstd.h>

/* PostgreSQL sends no change of more than 1 GB, and nothing is added to a block that is full. */
enum {
    BLOCK_MAX_BYTES = (1 << 30) + (16 << 20)
};

enum {
    BLOCK_PREFIX_BYTES = 12
};

/* The length in the block's header, unchecked. */
size_t block_length(const uint8_t prefix[BLOCK_PREFIX_BYTES]);

typedef struct {
    uint64_t after;        /* the sequence before this block; a reader that is behind it has a gap */
    int64_t after_time_us; /* that transaction's time, or 0 if unknown */
    Position through;      /* its last transaction */
    uint32_t part;         /* how many blocks of that transaction came before */
    bool open;             /* the transaction goes on in the next block */
    bool is_cut;           /* it holds a cut, whose plan applies to all blocks up to the next cut */
    bool is_partial_cut;   /* that cut has only the tables that differ from the cut before */
    bool more_follows;     /* it was ended because it was full, so the next block comes soon */
    int64_t oldest_us;     /* its first transaction's time; not stored, so 0 unless it is from a BlockBuilder */
} BlockHead;

/* Whether `sequence` is that of `position`, but belongs to another transaction. If a source is restored together with
 * its trails, sequences are used again. */
static inline bool position_is_contradicted(const Position *position, uint64_t sequence, int64_t time_us)
{
    return sequence == position->sequence && time_us != 0 && position->time_us != 0 && time_us != position->time_us;
}

/* Borrows its bytes. */
typedef struct {
    BlockHead head;
    Cursor whole;
    Cursor payload;
    uint32_t uncompressed_bytes; /* 0 if the payload is not compressed */
} Block;

typedef struct {
    ZSTD_CCtx *context;
    int level;
} Compressor;

/* Replaces the contents of `out` with a block of `records`, compressed unless `compressor` is NULL or that saves
 * nothing. The result points into `out`. */
Block block_encode(const BlockHead *head, const void *records, size_t length, const Compressor *compressor,
                   GString *out);
/* Reads the block at the start of `bytes`, and moves past it. Leaves `*found` false if it is not all there yet.
 * Fails with ERROR_CORRUPT. */
MUST_CHECK bool block_parse(Cursor *bytes, Block *block, bool *found, GError **error);
/* A copy of the records. Fails with ERROR_CORRUPT. */
GBytes *block_records(const Block *block, ZSTD_DCtx *decompressor, GError **error);

/* Takes bytes in pieces of any size, and returns the blocks in them. */
typedef struct {
    GString *buffer;
    size_t start;
    Block block;
} BlockStream;

BlockStream block_stream_new(void);
void block_stream_clear(BlockStream *stream);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BlockStream, block_stream_clear)

/* Where to append more bytes. The blocks that were returned before become invalid. */
GString *block_stream_input(BlockStream *stream);
/* Sets `*block` to NULL if more bytes are needed. */
MUST_CHECK bool block_stream_next(BlockStream *stream, const Block **block, GError **error);

/* For a block with `is_cut`. The cut may be partial: see cut_advance(). Fails with ERROR_CORRUPT. */
Pb__Cut *block_cut(const Block *block, GError **error);

/* Borrows the record, and the bytes that it lies in. */
typedef bool (*RecordVisitor)(void *context, const Record *record, GBytes *bytes, GError **error);

MUST_CHECK bool block_visit(const Block *block, ZSTD_DCtx *decompressor, RecordVisitor visit, void *context,
                            GError **error);

/* After a row of this size, it is worth reconnecting to the database to free the connection's buffer. */
enum {
    HUGE_ROW_BYTES = 32 << 20
};

/* Goes by the block's size, since nothing else makes a block that large. */
bool block_has_huge_row(const Block *block);
