/* Turns blocks into an archive's entries. No I/O. Private to trail/archive.c. */
#pragma once

#include "trail/archive.h"

typedef struct {
    const ArchiveVisitor *visitor;
    Bound from;
    Bound to;
    ZSTD_DCtx *decompressor;
    Pb__Cut *cut;
    Position current;
    uint64_t closed_sequence; /* of the last whole transaction; 0 if that is not known */
    bool is_open;             /* the last block's transaction goes on */
    bool is_over;
    Change change;
} Walk;

Walk *walk_new(Bound from, Bound to, const ArchiveVisitor *visitor);
void walk_free(Walk *walk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Walk, walk_free)

bool bound_follows(Bound bound, const Position *position);

/* These fail with ERROR_CORRUPT. A segment's description is a whole block, or NULL. */
MUST_CHECK bool walk_describe(Walk *walk, GBytes *description, GError **error);
MUST_CHECK bool walk_block(Walk *walk, const Block *block, GError **error);
/* Blocks have been lost. */
void walk_break(Walk *walk);
void walk_finish(Walk *walk);
