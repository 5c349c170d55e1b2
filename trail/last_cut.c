#include "trail/last_cut.h"

#include "plan/partial_cut.h"
#include "proto/message.h"

/* Merging takes work for every table, so it waits until the partial cuts are this much larger than the whole one. */
enum {
    SLACK_BYTES = 64 << 10
};

static size_t first_block_bytes(GBytes *blocks)
{
    return g_bytes_get_size(blocks) >= BLOCK_PREFIX_BYTES ? block_length(g_bytes_get_data(blocks, NULL)) : 0;
}

void last_cut_add(GBytes **blocks, const Block *block)
{
    GByteArray *bytes = *blocks != NULL ? g_bytes_unref_to_array(*blocks) : g_byte_array_new();

    if (!block->head.is_partial_cut) {
        g_byte_array_set_size(bytes, 0);
    }
    *blocks =
        g_byte_array_free_to_bytes(g_byte_array_append(bytes, block->whole.at, (guint)cursor_left(&block->whole)));
    if (g_bytes_get_size(*blocks) > 2 * first_block_bytes(*blocks) + SLACK_BYTES) {
        /* If the blocks do not fit together, whoever needs the cut will find that out. */
        G_GNUC_UNUSED const bool is_merged = last_cut_merge(blocks, NULL);
    }
}

static Pb__Cut *read_blocks(GBytes *blocks, BlockHead *last_head, GError **error)
{
    g_autoptr(Pb__Cut) cut = NULL;

    for (Cursor bytes = cursor_over_bytes(blocks); cut == NULL || cursor_left(&bytes) > 0;) {
        Block block;
        bool found = false;

        if (block_parse(&bytes, &block, &found, error) && !found) {
            error_set(error, ERROR_CORRUPT, "the copy of its last cut is incomplete");
        }
        if (!found || !cut_advance(&cut, block_cut(&block, error), error)) {
            return NULL;
        }
        *last_head = block.head;
    }
    g_clear_pointer(&cut->edit, message_free);
    return g_steal_pointer(&cut);
}

Pb__Cut *last_cut_read(GBytes *blocks, GError **error)
{
    return read_blocks(blocks, &(BlockHead){0}, error);
}

bool last_cut_merge(GBytes **blocks, GError **error)
{
    if (*blocks == NULL || first_block_bytes(*blocks) == g_bytes_get_size(*blocks)) {
        return true;
    }
    BlockHead head = {0};
    g_autoptr(Pb__Cut) cut = read_blocks(*blocks, &head, error);
    if (cut == NULL) {
        return false;
    }
    const Compressor compressor = {ZSTD_createCCtx(), 1};
    g_autoptr(GString) record = g_string_new(NULL);
    g_autoptr(GString) merged = g_string_new(NULL);

    head.is_partial_cut = false;
    record_write_message(record, RECORD_CUT, 0, cut);
    block_encode(&head, record->str, record->len, &compressor, merged);
    ZSTD_freeCCtx(compressor.context);
    g_bytes_unref(*blocks);
    *blocks = g_bytes_new(merged->str, merged->len);
    return true;
}
