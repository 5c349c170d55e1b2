#include "trail/packer.h"

#include "proto/record.h"

enum {
    FULL_BYTES = 256 << 10
};

Press press_new(PressAim aim)
{
    return (Press){.compressor = {ZSTD_createCCtx(), aim}, .encoded = g_string_new(NULL), .full_bytes = FULL_BYTES};
}

void press_clear(Press *press)
{
    ZSTD_freeCCtx(press->compressor.context);
    g_string_free(press->encoded, TRUE);
}

Packer packer_new(Press *press, const Position *end, BlockSink sink, void *context)
{
    return (Packer){.records = g_string_new(NULL),
                    .press = press,
                    .sink = sink,
                    .context = context,
                    .after = end->sequence,
                    .after_time_us = end->time_us,
                    .committed = *end,
                    .current = *end};
}

void packer_clear(Packer *packer)
{
    g_string_free(packer->records, TRUE);
}

/* Hands over the first `length` bytes of the records. */
static bool emit(Packer *packer, BlockHead head, size_t length, GError **error)
{
    Press *press = packer->press;

    head.after = packer->after;
    head.after_time_us = packer->after_time_us;
    head.part = packer->part;
    head.oldest_us = packer->committed_bytes > 0 ? packer->oldest_us : 0;

    const Block block = block_encode(&head, packer->records->str, length, &press->compressor, press->encoded);

    packer->part = head.open ? packer->part + 1 : 0;
    if (!head.open) {
        packer->after = head.through.sequence;
        packer->after_time_us = head.through.time_us;
    }
    packer->committed_bytes = 0;
    if (packer->records->allocated_len > 4 * press->full_bytes && length == packer->records->len) {
        /* A hub has a packer for each spoke, and one large row must not leave each of them large. */
        g_string_free(packer->records, TRUE);
        packer->records = g_string_new(NULL);
    } else {
        g_string_erase(packer->records, 0, (gssize)length);
    }
    const bool taken = packer->sink(packer->context, &block, error);
    bytes_reset(&press->encoded);
    return taken;
}

void packer_begin(Packer *packer, const Position *position)
{
    packer->current = *position;
    record_write_begin(packer->records, position);
}

static bool emit_commits(Packer *packer, bool has_sequel, GError **error)
{
    return packer->committed_bytes == 0 ||
           emit(packer, (BlockHead){.through = packer->committed, .has_sequel = has_sequel}, packer->committed_bytes,
                error);
}

bool packer_flush(Packer *packer, GError **error)
{
    return emit_commits(packer, false, error);
}

bool packer_flush_early(Packer *packer, GError **error)
{
    return emit_commits(packer, true, error);
}

bool packer_spill(Packer *packer, GError **error)
{
    const size_t full_bytes = packer->press->full_bytes;

    if (packer->records->len < full_bytes) {
        return true;
    }
    return emit_commits(packer, true, error) &&
           (packer->records->len < full_bytes ||
            emit(packer, (BlockHead){.through = packer->current, .open = true, .has_sequel = true},
                 packer->records->len, error));
}

bool packer_commit(Packer *packer, const Position *position, GError **error)
{
    packer->oldest_us = packer->committed_bytes > 0 ? packer->oldest_us : position->time_us;
    packer->committed = *position;
    packer->committed_bytes = packer->records->len;
    return (packer->part == 0 && packer->records->len < packer->press->full_bytes) ||
           emit(packer, (BlockHead){.through = *position}, packer->records->len, error);
}

bool packer_cut(Packer *packer, const Position *position, const Pb__Cut *cut, GError **error)
{
    if (!packer_flush(packer, error)) {
        return false;
    }
    packer->current = packer->committed = *position;
    record_write_message(packer->records, RECORD_CUT, 0, cut);
    return emit(packer, (BlockHead){.through = *position, .describes = true}, packer->records->len, error);
}

bool packer_gap(Packer *packer, uint64_t sequence, GError **error)
{
    const bool flushed = packer_flush(packer, error);

    packer->after_time_us = sequence == packer->after ? packer->after_time_us : 0;
    packer->after = sequence;
    return flushed;
}

bool packer_show_gap(Packer *packer, const Position *position, GError **error)
{
    return packer_gap(packer, position->sequence, error) && emit(packer, (BlockHead){.through = *position}, 0, error);
}
