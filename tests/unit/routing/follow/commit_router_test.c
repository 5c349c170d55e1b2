#include "routing/follow/commit_router.h"

#include "plan/table_links.h"
#include "tests/unit/routing/follow_model.h"

Test(commit_router, leaves_each_spoke_with_exactly_its_rows_after_each_transaction)
{
    for (uint32_t seed = 0; seed < 150; seed++) {
        g_autoptr(Model) model = model_new(seed);

        model_fill_row_store(model, true);
        for (int i = 0; i < 40; i++) {
            model_run_transaction(model);
            model_assert_spokes_right(model);
        }
        cr_assert_null(memchr(model->needs_load, true, sizeof model->needs_load), "seed %u", seed);
    }
}

/* The source has neither of these rows. */
Test(commit_router, sends_nothing_of_a_row_that_comes_and_goes_within_a_transaction)
{
    for (uint32_t seed = 0; seed < 20; seed++) {
        g_autoptr(Model) model = model_new(seed);
        g_autoptr(GString) records = records_of("B2 I1:x,n,X,a U1:y,s,Y,b/x,n,X,a D1:y,s,Y,b");

        model_fill_row_store(model, true);
        cr_assert(
            router_route(model->router, &(BlockHead){.through.epoch = TEST_EPOCH}, cursor_over_string(records), NULL));
        for (size_t spoke = 0; table_is_routed_at_commit(model->cut->plan->tables[1]) && spoke < MODEL_SPOKES;
             spoke++) {
            assert_text(tape_take(model->tapes[spoke]), "");
        }
    }
}

Test(commit_router, asks_for_a_load_of_the_dependent_tables_once_the_row_store_disagrees_with_the_source)
{
    for (uint32_t seed = 0; seed < 40; seed++) {
        g_autoptr(Model) model = model_new(seed);
        g_autoptr(GString) unknown_row = records_of("D0:x,w,X,x");
        const Pb__Plan *plan = model->cut->plan;

        if (!table_is_filtered(plan->tables[0])) {
            continue;
        }
        model_fill_row_store(model, true);
        model_route(model, unknown_row);
        for (int i = 0; i < 10; i++) {
            model_run_transaction(model);
            model_assert_spokes_right(model);
        }
        for (size_t i = 0; i < plan->n_tables; i++) {
            cr_assert_eq(model->needs_load[i],
                         i == 0 ? table_is_routed_at_commit(plan->tables[0]) : model_depends_on(model, i, 0),
                         "seed %u, table %zu", seed, i);
        }
    }
}
