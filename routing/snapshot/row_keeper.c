#include "routing/snapshot/row_keeper.h"

#include "plan/row_digest.h"
#include "proto/message.h"

/* Small tables stay together in one block, which a spoke applies in one transaction. */
enum {
    FLUSH_BYTES = 256 << 10
};

struct RowKeeper {
    const Pb__Cut *cut;
    const SnapshotJobs *jobs;
    const SnapshotOutput *outputs;
    Fanout *fanout;
    uint32_t table;
    const bool *keeps;   /* for each spoke; NULL unless some rows of the table are being kept */
    Pb__Digest *digests; /* for each spoke */
    bool has_stopped;
    bool needs_flush;
    uint64_t unflushed_bytes; /* of the rows since the last flush */
};

RowKeeper *row_keeper_new(const Pb__Cut *cut, const SnapshotJobs *jobs, const SnapshotOutput *outputs, Fanout *fanout)
{
    for (size_t spoke = 0; spoke < cut->plan->n_spokes; spoke++) {
        if (outputs[spoke].kept != NULL) {
            kept_rows_ref(outputs[spoke].kept);
        }
    }
    return g_memdup2(&(RowKeeper){cut, jobs, outputs, fanout, .digests = g_new(Pb__Digest, cut->plan->n_spokes)},
                     sizeof(RowKeeper));
}

void row_keeper_free(RowKeeper *keeper)
{
    for (size_t spoke = 0; spoke < keeper->cut->plan->n_spokes; spoke++) {
        if (keeper->outputs[spoke].kept != NULL) {
            kept_rows_unref(keeper->outputs[spoke].kept);
        }
    }
    g_free(keeper->digests);
    g_free(keeper);
}

void row_keeper_begin_table(RowKeeper *keeper, uint32_t table)
{
    keeper->table = table;
    keeper->keeps = keeper->jobs->tables[table].kept;
    keeper->needs_flush |= keeper->keeps != NULL;
    for (size_t spoke = 0; keeper->keeps != NULL && spoke < keeper->cut->plan->n_spokes; spoke++) {
        pb__digest__init(&keeper->digests[spoke]);
    }
}

SpokeSet row_keeper_add(RowKeeper *keeper, SpokeSet spokes, const Record *row, uint32_t *room)
{
    uint32_t count = 0;

    if (keeper->keeps == NULL || spokes.count == 0) {
        return spokes;
    }
    keeper->unflushed_bytes += cursor_left(&row->whole);
    const XXH128_hash_t hash = digest_hash(keeper->cut->snapshot, row->body.at, cursor_left(&row->body));
    for (uint32_t i = 0; i < spokes.count; i++) {
        const uint32_t spoke = spokes.spokes[i];

        if (keeper->keeps[spoke]) {
            digest_add(&keeper->digests[spoke], hash);
            kept_rows_add(keeper->outputs[spoke].kept, keeper->outputs[spoke].rows->encoder, row->whole);
        } else {
            room[count++] = spoke;
        }
    }
    return (SpokeSet){room, count};
}

typedef enum {
    KEPT_ALL,
    KEPT_SOME,
    KEPT_IN_VAIN,
} KeptPart;

static bool end_for_spoke(RowKeeper *keeper, size_t spoke, KeptPart part, GError **error)
{
    const SnapshotOutput *output = &keeper->outputs[spoke];
    Pb__KeptRows kept = PB__KEPT_ROWS__INIT;
    g_autoptr(GString) record = g_string_new(NULL);

    kept.digest = &keeper->digests[spoke];
    kept.has_more = part == KEPT_SOME;
    if (!kept_rows_end_table(output->kept, output->rows->encoder, keeper->table, &kept.bytes, error)) {
        return false;
    }
    record_write_message(record, RECORD_KEPT_ROWS, keeper->table, &kept);
    return part == KEPT_IN_VAIN || fanout_write(keeper->fanout, output->rows, cursor_over_string(record), error);
}

static bool end_keeping(RowKeeper *keeper, KeptPart part, GError **error)
{
    const bool *keeps = g_steal_pointer(&keeper->keeps);
    bool ok = true;

    keeper->needs_flush |= keeps != NULL;
    for (size_t spoke = 0; ok && keeps != NULL && spoke < keeper->cut->plan->n_spokes; spoke++) {
        ok = !keeps[spoke] || end_for_spoke(keeper, spoke, part, error);
    }
    return ok;
}

bool row_keeper_end_table(RowKeeper *keeper, bool is_whole, GError **error)
{
    return end_keeping(keeper, is_whole ? KEPT_ALL : KEPT_IN_VAIN, error);
}

bool row_keeper_flush(RowKeeper *keeper, GError **error)
{
    bool ok = true;

    if (!keeper->needs_flush || keeper->unflushed_bytes < FLUSH_BYTES) {
        return true;
    }
    for (size_t spoke = 0; ok && spoke < keeper->cut->plan->n_spokes; spoke++) {
        ok = keeper->outputs[spoke].kept == NULL || block_builder_flush(keeper->outputs[spoke].rows, error);
    }
    keeper->needs_flush = false;
    keeper->unflushed_bytes = 0;
    return ok;
}

void row_keeper_stop(RowKeeper *keeper)
{
    keeper->has_stopped = true;
}

bool row_keeper_check_room(RowKeeper *keeper, GError **error)
{
    return !keeper->has_stopped || end_keeping(keeper, KEPT_SOME, error);
}
