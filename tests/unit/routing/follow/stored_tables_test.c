#include "routing/follow/stored_tables.h"

#include "plan/table_links.h"
#include "tests/unit/routing/follow_model.h"

enum {
    SEEDS = 30
};

static size_t count_unfilled(const Model *model)
{
    g_auto(GStrv) labels = stored_tables_unfilled(router_stored_tables(model->router));

    return g_strv_length(labels);
}

static size_t count_stored(const Model *model)
{
    size_t count = 0;

    for (size_t i = 0; i < model->cut->plan->n_tables; i++) {
        count += table_is_in_row_store(model->cut->plan->tables[i]);
    }
    return count;
}

static void assert_routes_right(Model *model)
{
    cr_assert_eq(count_unfilled(model), 0, "seed %u", model->seed);
    for (int i = 0; i < 10; i++) {
        model_run_transaction(model);
        model_assert_spokes_right(model);
    }
    cr_assert_null(memchr(model->needs_load, true, sizeof model->needs_load), "seed %u", model->seed);
}

Test(stored_tables, keeps_its_rows_from_one_router_to_the_next)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_autoptr(Model) model = model_new(seed);

        model_fill_row_store(model, true);
        assert_routes_right(model);
        model_restart(model, false);
        assert_routes_right(model);
    }
}

Test(stored_tables, counts_again_from_its_own_rows_when_vars_change)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_autoptr(Model) model = model_new(seed);

        model_fill_row_store(model, true);
        for (int i = 0; i < 3; i++) {
            message_free(model_change_vars(model));
            model_restart(model, true);
            model_load_spokes(model);
            assert_routes_right(model);
        }
    }
}

Test(stored_tables, drops_the_rows_of_an_incomplete_snapshot)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_autoptr(Model) model = model_new(seed);

        model_fill_row_store(model, false);
        cr_assert_eq(count_unfilled(model), count_stored(model));
        for (int i = 0; i < 10; i++) {
            model_run_transaction(model);
            model_assert_spokes_right(model);
        }
        model_fill_row_store(model, true);
        model_load_spokes(model);
        assert_routes_right(model);
    }
}

Test(stored_tables, drops_only_a_table_whose_columns_have_changed)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_autoptr(Model) model = model_new(seed);
        Pb__Table *table = model->cut->plan->tables[0];

        model_fill_row_store(model, true);
        table->column_hash++;
        model_restart(model, true);
        cr_assert_eq(count_unfilled(model), table_is_in_row_store(table), "seed %u", seed);
        model_fill_row_store(model, true);
        assert_routes_right(model);
    }
}

Test(stored_tables, drops_a_table_that_needs_a_load_only_when_it_first_meets_that_cut)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_autoptr(Model) model = model_new(seed);
        Pb__Table *table = model->cut->plan->tables[0];

        model_fill_row_store(model, true);
        table->change->needs_load = true;
        model_restart(model, false);
        cr_assert_eq(count_unfilled(model), 0, "seed %u", seed);
        model_restart(model, true);
        cr_assert_eq(count_unfilled(model), table_is_in_row_store(table), "seed %u", seed);
    }
}
