#include "routing/output/fanout.h"

#include "plan/load_reason.h"

Fanout *fanout_new(const Pb__Plan *plan, BlockBuilder *const *outputs, ChangeCounts *counts)
{
    Fanout *fanout = g_new0(Fanout, 1);
    uint32_t *spokes = g_new(uint32_t, plan->n_spokes);

    fanout->outputs = g_memdup2(outputs, plan->n_spokes * sizeof(BlockBuilder *));
    fanout->all_spokes = (SpokeSet){spokes, (uint32_t)plan->n_spokes};
    fanout->begun = g_ptr_array_new();
    fanout->total = counts != NULL ? change_counts_total(counts) : NULL;
    fanout->spoke_numbers = g_new(uint32_t, plan->n_spokes);
    fanout->bytes = g_string_new(NULL);
    for (uint32_t i = 0; i < plan->n_spokes; i++) {
        spokes[i] = i;
        fanout->spoke_numbers[i] = counts != NULL ? change_counts_number(counts, plan->spokes[i]->name) : 0;
    }
    fanout_set_plan(fanout, plan);
    return fanout;
}

void fanout_free(Fanout *fanout)
{
    fanout_set_plan(fanout, NULL);
    g_string_free(fanout->bytes, TRUE);
    g_free(fanout->spoke_numbers);
    g_ptr_array_unref(fanout->begun);
    g_free((uint32_t *)fanout->all_spokes.spokes);
    g_free(fanout->outputs);
    g_free(fanout);
}

void fanout_set_plan(Fanout *fanout, const Pb__Plan *plan)
{
    g_clear_pointer(&fanout->projection, projection_free);
    g_clear_pointer(&fanout->table_counts, g_free);
    fanout->plan = plan;
    if (plan != NULL) {
        fanout->projection = projection_new(plan);
        fanout->table_counts = g_new0(TableCounts *, plan->n_tables);
    }
}

inline bool fanout_write(Fanout *fanout, BlockBuilder *output, Cursor records, GError **error)
{
    const size_t length = cursor_left(&records);

    if (output->current.sequence != fanout->position.sequence) {
        block_builder_begin(output, &fanout->position);
        g_ptr_array_add(fanout->begun, output);
    }
    bytes_advance(output->records, put_bytes(bytes_reserve(output->records, length), records.at, length));
    return block_builder_spill(output, error);
}

bool fanout_send(Fanout *fanout, SpokeSet set, Cursor records, GError **error)
{
    for (uint32_t i = 0; i < set.count; i++) {
        if (!fanout_write(fanout, fanout->outputs[set.spokes[i]], records, error)) {
            return false;
        }
    }
    return true;
}

static TableCounts *counts_of(Fanout *fanout, uint32_t table)
{
    if (fanout->table_counts[table] == NULL) {
        fanout->table_counts[table] = change_counts_table(fanout->total->all, fanout->plan->tables[table]->label);
    }
    return fanout->table_counts[table];
}

bool fanout_send_change(Fanout *fanout, SpokeSet set, uint32_t table, CountKind kind, Cursor record, GError **error)
{
    TableCounts *counts = fanout->total != NULL ? counts_of(fanout, table) : NULL;

    for (uint32_t i = 0; counts != NULL && i < set.count; i++) {
        table_counts_add(counts, fanout->spoke_numbers[set.spokes[i]], kind);
        table_counts_add(fanout->total, fanout->spoke_numbers[set.spokes[i]], kind);
    }
    return fanout_send(fanout, set, record, error);
}

bool fanout_send_needs_load(Fanout *fanout, uint32_t table, Pb__LoadReason reason, const char *anchor, GError **error)
{
    record_write_needs_load(fanout_buffer(fanout), table, reason, anchor);
    return fanout_send(fanout, fanout->all_spokes, cursor_over_string(fanout->bytes), error);
}

void fanout_count_unrouted(Fanout *fanout, uint32_t table)
{
    if (fanout->total != NULL) {
        counter_add(&counts_of(fanout, table)->unrouted_changes);
    }
}

bool fanout_commit(Fanout *fanout, GError **error)
{
    for (guint i = 0; i < fanout->begun->len; i++) {
        if (!block_builder_commit(fanout->begun->pdata[i], &fanout->position, error)) {
            return false;
        }
    }
    g_ptr_array_set_size(fanout->begun, 0);
    bytes_reset(&fanout->bytes);
    return true;
}
