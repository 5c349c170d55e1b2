#include "target/apply/row_overlap.h"

enum {
    SLOTS = 1 << 21
};

struct RowOverlap {
    uint16_t last_batch[SLOTS]; /* by a row's hash: the low bits of the number of the last batch that changed it */
};

RowOverlap *row_overlap_new(void)
{
    return g_new0(RowOverlap, 1);
}

/* The batch's own number counts too, because another of its tables may have overwritten that of an earlier batch. */
static bool is_pending(const RowOverlap *overlap, guint hash, uint64_t number, uint64_t committed)
{
    return (uint16_t)(overlap->last_batch[hash % SLOTS] - committed - 1) < number - committed;
}

static void defer_in_table(RowOverlap *overlap, const GPtrArray *effects, uint64_t number, uint64_t committed)
{
    g_autofree RowHashes *hashes = g_new(RowHashes, effects->len);
    /* If a change of key is deferred, the whole table is: another row may need the key that it gives up. */
    bool defers_key_change = false;

    for (guint i = 0; i < effects->len; i++) {
        Effect *effect = effects->pdata[i];

        hashes[i] = effect_row_hashes(effect);
        effect->is_deferred = is_pending(overlap, hashes[i].from, number, committed) ||
                              is_pending(overlap, hashes[i].to, number, committed);
        defers_key_change = defers_key_change || (effect->is_deferred && hashes[i].from != hashes[i].to);
    }
    for (guint i = 0; i < effects->len; i++) {
        ((Effect *)effects->pdata[i])->is_deferred |= defers_key_change;
        overlap->last_batch[hashes[i].from % SLOTS] = overlap->last_batch[hashes[i].to % SLOTS] = (uint16_t)number;
    }
}

void row_overlap_defer(RowOverlap *overlap, const Batch *batch, uint64_t number, uint64_t committed)
{
    const GPtrArray *tables = batch_tables(batch);

    for (guint i = 0; i < tables->len; i++) {
        defer_in_table(overlap, ((const TableBatch *)tables->pdata[i])->effects, number, committed);
    }
}
