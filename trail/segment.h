/* One file of a trail. Private to trail/.
 *
 *   "TRAILHUB" format:2 complement-of-format:2 opening-block block...
 *
 * The opening block says where the trail stood when the file was begun, and its payload is a block with the
 * last cut, whole, so that a reader can start at any segment. */
#pragma once

#include "trail/block.h"

enum {
    OLDEST_TRAIL_FORMAT = 1,
    TRAIL_FORMAT = 2 /* has partial cuts */
};

typedef struct {
    uint64_t number;
    Position start;       /* the last whole transaction before it */
    bool mid_transaction; /* its first block continues a transaction from the segment before */
    uint64_t bytes;
    bool has_older_format;
    uint64_t earlier_bytes; /* only in a temporary trail: of the blocks in all segments before it */
} Segment;

char *segment_path(const char *directory, uint64_t number);
/* False if `name` is not that of a segment. */
bool segment_number(const char *name, uint64_t *number);

/* Whether it was last written at least that long ago. */
bool segment_is_older(const char *directory, uint64_t number, uint64_t age_ms);
/* Removes the segments from `first` up to but not including `end`, if they exist. */
MUST_CHECK bool segments_remove(const char *directory, uint64_t first, uint64_t end, GError **error);

/* Creates the file without a sync, and returns it open for appending, or -1. `last_cut` may be NULL. */
int segment_create(const char *directory, const Segment *segment, GBytes *last_cut, uint64_t *size, GError **error);
/* The same for a file of any name. */
int segment_create_file(const char *path, const Segment *segment, GBytes *last_cut, uint64_t *size, GError **error);
MUST_CHECK bool segment_write(int fd, Cursor bytes, uint64_t offset, const char *directory, GError **error);
/* Reads the bytes between those offsets and writes them again, so that the next sync covers them. */
MUST_CHECK bool segment_rewrite(int fd, uint64_t from, uint64_t to, const char *directory, GError **error);

/* Reads a segment from its start. */
typedef struct {
    Segment segment;
    char *path;
    int fd;
    uint64_t offset;  /* of the next block */
    GBytes *last_cut; /* the last cut before `offset`, as last_cut.h keeps it */
    BlockStream stream;
    uint64_t read_offset;
    uint64_t block_end; /* the end of the last block that was copied, whole or in part */
    bool takes_only_cached;
} SegmentScan;

/* Reads the opening block. Fails with ERROR_CORRUPT if that is missing or damaged, and otherwise with ERROR_PROBLEM. */
SegmentScan *segment_scan_open(const char *directory, uint64_t number, GError **error);
/* The same for a file of any name. Its number is 0. */
SegmentScan *segment_scan_open_file(const char *path, GError **error);
void segment_scan_close(SegmentScan *scan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SegmentScan, segment_scan_close)

/* Parses the block at `offset`, reading no further than `limit`. Sets `*block` to NULL if no whole block is there. */
MUST_CHECK bool segment_scan_peek(SegmentScan *scan, uint64_t limit, const Block **block, GError **error);
/* Moves past the block from segment_scan_peek(). */
void segment_scan_advance(SegmentScan *scan, const Block *block);
/* Moves on by so many bytes, perhaps into a block, without reading all of them. Do not peek afterwards. */
MUST_CHECK bool segment_scan_skip(SegmentScan *scan, uint64_t length, GError **error);
/* Appends between 1 and `length` of the bytes from `offset` to `limit`, and moves past them. Do not peek afterwards. It
 * checks only that each block ends by `limit`, so that a receiver does not wait for the rest of one. */
MUST_CHECK bool segment_scan_copy(SegmentScan *scan, uint64_t limit, size_t length, GString *out, GError **error);
/* The same, but never waits for the disk. If it would have to, or would fail, it does nothing and returns false. */
MUST_CHECK bool segment_scan_copy_cached(SegmentScan *scan, uint64_t limit, size_t length, GString *out);
