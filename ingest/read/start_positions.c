#include "ingest/read/start_positions.h"

enum {
    MAX_STARTS = 64,
    LEAST_SPACING = 256,
    /* A position takes time to make in proportion to its size. This much of that for each record is not noticed. */
    BYTES_PER_RECORD = 512,
};

static StartPosition *start_at(const StartPositions *starts, guint index)
{
    return &g_array_index(starts->list, StartPosition, index);
}

static void clear_start(void *start)
{
    g_bytes_unref(((StartPosition *)start)->position);
}

void start_positions_init(StartPositions *starts, GBytes *position)
{
    *starts = (StartPositions){g_array_new(FALSE, FALSE, sizeof(StartPosition)), LEAST_SPACING};
    g_array_set_clear_func(starts->list, clear_start);
    g_array_append_vals(starts->list, &(StartPosition){.position = position}, 1);
}

void start_positions_clear(StartPositions *starts)
{
    g_clear_pointer(&starts->list, g_array_unref);
}

void start_positions_add(StartPositions *starts, StartPosition start)
{
    if (start_at(starts, starts->list->len - 1)->record_count == start.record_count) {
        g_array_remove_index(starts->list, starts->list->len - 1);
    } else if (starts->list->len == MAX_STARTS) {
        for (guint i = MAX_STARTS - 1; i < MAX_STARTS; i -= 2) {
            g_array_remove_index(starts->list, i);
        }
        starts->spacing = MAX(LEAST_SPACING, (start.record_count - start_at(starts, 0)->record_count) / MAX_STARTS * 2);
    }
    g_array_append_val(starts->list, start);
}

bool start_positions_wants(const StartPositions *starts, uint64_t record_count, bool is_record_needed)
{
    const StartPosition *last = start_at(starts, starts->list->len - 1);
    const uint64_t spacing = is_record_needed ? starts->spacing : g_bytes_get_size(last->position) / BYTES_PER_RECORD;

    return record_count - last->record_count > spacing;
}

const StartPosition *start_positions_before(StartPositions *starts, uint64_t record)
{
    guint index = starts->list->len - 1;

    while (index > 0 && start_at(starts, index)->record_count >= record) {
        index--;
    }
    g_array_remove_range(starts->list, 0, index);
    if (starts->list->len == 1) {
        starts->spacing = LEAST_SPACING;
    }
    return start_at(starts, 0);
}
