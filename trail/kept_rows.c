#include "trail/kept_rows.h"

#include "base/scratch_file.h"

#include <stdatomic.h>

/* Where a table's blocks are in the file. */
typedef struct {
    uint64_t start;
    uint64_t end;
} KeptExtent;

struct KeptRows {
    ScratchFile *file;
    GString *records; /* for the next block */
    uint64_t table_start;
    atomic_uint_least64_t bytes;
    GMutex mutex;
    GHashTable *extents; /* by the table's index; under the mutex */
};

KeptRows *kept_rows_new(const char *directory)
{
    KeptRows *kept = g_atomic_rc_box_new0(KeptRows);

    kept->file = scratch_file_new(directory);
    kept->records = g_string_new(NULL);
    kept->extents = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_mutex_init(&kept->mutex);
    return kept;
}

KeptRows *kept_rows_ref(KeptRows *kept)
{
    return g_atomic_rc_box_acquire(kept);
}

static void kept_rows_clear(void *data)
{
    KeptRows *kept = data;

    g_mutex_clear(&kept->mutex);
    g_hash_table_unref(kept->extents);
    g_string_free(kept->records, TRUE);
    scratch_file_free(kept->file);
}

void kept_rows_unref(KeptRows *kept)
{
    g_atomic_rc_box_release_full(kept, kept_rows_clear);
}

static void write_block(KeptRows *kept, BlockEncoder *encoder)
{
    const Block block =
        block_encode(&(BlockHead){0}, kept->records->str, kept->records->len, &encoder->compressor, encoder->encoded);

    scratch_file_append(kept->file, block.whole.at, cursor_left(&block.whole));
    kept->bytes = scratch_file_size(kept->file);
    bytes_reset(&kept->records);
    bytes_reset(&encoder->encoded);
}

void kept_rows_add(KeptRows *kept, BlockEncoder *encoder, Cursor record)
{
    const size_t length = cursor_left(&record);

    bytes_advance(kept->records, put_bytes(bytes_reserve(kept->records, length), record.at, length));
    if (kept->records->len >= encoder->full_bytes) {
        write_block(kept, encoder);
    }
}

bool kept_rows_end_table(KeptRows *kept, BlockEncoder *encoder, uint32_t table, uint64_t *bytes, GError **error)
{
    if (kept->records->len > 0) {
        write_block(kept, encoder);
    }
    if (!scratch_file_flush(kept->file, error)) {
        return false;
    }
    const KeptExtent extent = {kept->table_start, scratch_file_size(kept->file)};
    kept->table_start = extent.end;
    *bytes = extent.end - extent.start;
    g_mutex_lock(&kept->mutex);
    g_hash_table_insert(kept->extents, GUINT_TO_POINTER(table), g_memdup2(&extent, sizeof extent));
    g_mutex_unlock(&kept->mutex);
    return true;
}

uint64_t kept_rows_bytes(const KeptRows *kept)
{
    return kept->bytes;
}

typedef struct {
    Latch *latch;
    RecordVisitor visit;
    void *context;
    ZSTD_DCtx *decompressor;
    BlockStream stream;
} KeptReader;

static bool visit_blocks(void *context, Cursor piece, GError **error)
{
    KeptReader *reader = context;
    const Block *block = NULL;

    g_string_append_len(block_stream_input(&reader->stream), (const char *)piece.at, (gssize)cursor_left(&piece));
    while (latch_check(reader->latch, error) && block_stream_next(&reader->stream, &block, error)) {
        if (block == NULL || !block_visit(block, reader->decompressor, reader->visit, reader->context, error)) {
            return block == NULL;
        }
    }
    return false;
}

static bool find_extent(KeptRows *kept, uint32_t table, KeptExtent *extent, GError **error)
{
    g_mutex_lock(&kept->mutex);
    const KeptExtent *found = g_hash_table_lookup(kept->extents, GUINT_TO_POINTER(table));
    *extent = found != NULL ? *found : (KeptExtent){0};
    g_mutex_unlock(&kept->mutex);
    return found != NULL || error_set(error, ERROR_RETRY, "the hub does not keep the rows of that table");
}

bool kept_rows_visit(KeptRows *kept, uint32_t table, Latch *latch, RecordVisitor visit, void *context, GError **error)
{
    KeptReader reader = {latch, visit, context, ZSTD_createDCtx(), block_stream_new()};
    KeptExtent extent;
    const bool ok = find_extent(kept, table, &extent, error) &&
                    scratch_file_read(kept->file, extent.start, extent.end, visit_blocks, &reader, error);

    block_stream_clear(&reader.stream);
    ZSTD_freeDCtx(reader.decompressor);
    return ok;
}
