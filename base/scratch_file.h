/* A temporary file without a name, so that nothing is left of it after a crash. It is made at the first flush. One
 * thread appends. Any thread may read what was flushed. All calls block. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef struct ScratchFile ScratchFile;

/* Makes `directory` when it makes the file. */
ScratchFile *scratch_file_new(const char *directory);
/* NULL is allowed. */
void scratch_file_free(ScratchFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScratchFile, scratch_file_free)

/* A failure shows at the next flush, and all that is appended after it is dropped. */
void scratch_file_append(ScratchFile *file, const void *data, size_t length);
MUST_CHECK bool scratch_file_flush(ScratchFile *file, GError **error);
/* Only for the thread that appends. Includes what is not flushed. */
uint64_t scratch_file_size(const ScratchFile *file);

/* Each piece but the last has this size, which is a power of two. */
enum {
    SCRATCH_PIECE_BYTES = 128 << 10
};

typedef bool (*ScratchVisitor)(void *context, Cursor piece, GError **error);

/* Reads the bytes from `start` up to `end`. */
MUST_CHECK bool scratch_file_read(const ScratchFile *file, uint64_t start, uint64_t end, ScratchVisitor visit,
                                  void *context, GError **error);
