#include "target/apply/row_overlap.h"

enum {
    SLOTS = 1 << 21
};

struct RowOverlap {
    uint16_t stamps[SLOTS]; /* by a row's hash, the low bits of the number of the last batch that had it */
};

RowOverlap *row_overlap_new(void)
{
    return g_new0(RowOverlap, 1);
}

void row_overlap_free(RowOverlap *overlap)
{
    g_free(overlap);
}

/* The batch's own stamp counts too, since another of its tables may have written it over an earlier batch's. */
static bool is_pending(const RowOverlap *overlap, guint hash, uint64_t number, uint64_t committed)
{
    return (uint16_t)(overlap->stamps[hash % SLOTS] - committed - 1) < number - committed;
}

static void defer_in_table(RowOverlap *overlap, const GPtrArray *effects, uint64_t number, uint64_t committed)
{
    g_autofree RowHashes *prints = g_new(RowHashes, effects->len);
    /* Others may need the key that such a row gives up, or its own statement's scan. */
    bool defers_a_rekeying = false;

    for (guint i = 0; i < effects->len; i++) {
        Effect *effect = effects->pdata[i];

        prints[i] = effect_row_hashes(effect);
        effect->is_deferred = is_pending(overlap, prints[i].from, number, committed) ||
                              is_pending(overlap, prints[i].to, number, committed);
        defers_a_rekeying = defers_a_rekeying || (effect->is_deferred && prints[i].from != prints[i].to);
    }
    for (guint i = 0; i < effects->len; i++) {
        ((Effect *)effects->pdata[i])->is_deferred |= defers_a_rekeying;
        overlap->stamps[prints[i].from % SLOTS] = overlap->stamps[prints[i].to % SLOTS] = (uint16_t)number;
    }
}

void row_overlap_defer(RowOverlap *overlap, const Batch *batch, uint64_t number, uint64_t committed)
{
    const GPtrArray *tables = batch_tables(batch);

    for (guint i = 0; i < tables->len; i++) {
        defer_in_table(overlap, ((const TableBatch *)tables->pdata[i])->effects, number, committed);
    }
}
