#include "hub/snapshot/row_server.h"

#include "base/files.h"
#include "plan/row_buckets.h"

#include <criterion/criterion.h>

static void wait_for_item(void *queue)
{
    g_async_queue_pop(queue);
}

static unsigned count_entries(const char *directory)
{
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    unsigned count = 0;

    while (g_dir_read_name(entries) != NULL) {
        count++;
    }
    return count;
}

Test(row_server, holds_few_answers_however_fast_a_spoke_asks)
{
    g_autofree char *directory = g_dir_make_tmp("row-server-XXXXXX", NULL);
    g_autoptr(GAsyncQueue) gate = g_async_queue_new();
    g_auto(BlockEncoder) encoder = block_encoder_new(COMPRESS_FAST);
    const ConfigTrail config = {.segment_bytes = 1 << 20};
    TaskPool *pool = task_pool_new(1);
    KeptRows *kept = kept_rows_new(directory);
    RowServer *server = row_server_new(kept, directory, &config, pool);
    Pb__RowQuery query = PB__ROW_QUERY__INIT;
    uint64_t bytes = 0;
    uint32_t bucket = 0;

    cr_assert(kept_rows_end_table(kept, &encoder, 0, &bytes, NULL));
    task_pool_destroy(pool, wait_for_item, gate);
    query.view = &(Pb__RowView)PB__ROW_VIEW__INIT;
    query.depth = 8;
    query.gaps = &bucket;
    query.n_gaps = 1;
    for (; bucket < 100; bucket++) {
        cr_assert(row_server_take_query(server, &query, NULL));
        cr_assert_not_null(row_server_answer(server, row_query_name(&query)));
    }
    cr_expect_lt(count_entries(directory), 20);

    g_async_queue_push(gate, gate);
    row_server_free(server);
    kept_rows_unref(kept);
    task_pool_free(pool);
    cr_expect_eq(count_entries(directory), 0);
    cr_assert(directory_remove(directory, NULL));
}
