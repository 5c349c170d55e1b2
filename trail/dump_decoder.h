/* Turns blocks into an archive's entries. No I/O. Private to trail/dump_reader.c. */
#pragma once

#include "trail/dump_reader.h"

typedef struct {
    const DumpVisitor *visitor;
    DumpBound from;
    DumpBound to;
    ZSTD_DCtx *decompressor;
    Pb__Cut *cut;
    Position current;
    uint64_t closed_sequence; /* of the last whole transaction; 0 if that is not known */
    bool is_open;             /* the last block's transaction goes on */
    bool is_over;
    Change change;
} DumpDecoder;

DumpDecoder *dump_decoder_new(DumpBound from, DumpBound to, const DumpVisitor *visitor);
void dump_decoder_free(DumpDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DumpDecoder, dump_decoder_free)

bool bound_follows(DumpBound bound, const Position *position);

/* These fail with ERROR_CORRUPT. A segment's description is a whole block, or NULL. */
MUST_CHECK bool dump_decoder_describe(DumpDecoder *decoder, GBytes *last_cut, GError **error);
MUST_CHECK bool dump_decoder_block(DumpDecoder *decoder, const Block *block, GError **error);
/* Blocks have been lost. */
void dump_decoder_break(DumpDecoder *decoder);
void dump_decoder_finish(DumpDecoder *decoder);
