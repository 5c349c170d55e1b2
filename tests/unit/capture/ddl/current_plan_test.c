#include "tests/unit/capture/ddl/fake_source.h"

TestSuite(current_plan, .init = fake_source_set_up, .fini = fake_source_tear_down);

static FakeTable *const b = &source.tables[1];

static void add_and_commit(const char *column)
{
    add_column(b, column, INT);
    describe(b, 0);
    cr_assert(commit());
}

Test(current_plan, the_cut_after_a_commit_has_only_the_changed_table)
{
    poll_catalog();
    cr_assert_null(source.in_trail->edit);
    add_and_commit("extra");
    cr_assert(source.in_trail->edit->n_changed == 1 && source.in_trail->edit->changed[0] == 1);
    cr_assert_null(planned(1)->change->definition);
    poll_catalog();
    cr_assert_eq(source.in_trail->edit->n_changed, 0);
}

Test(current_plan, the_first_cut_after_a_start_is_whole)
{
    poll_catalog();
    current_plan_free(source.current);
    source.current = current_plan_new(message_copy(source.in_trail));
    add_and_commit("extra");
    cr_assert_null(source.in_trail->edit);
}

Test(current_plan, a_cut_that_was_read_before_a_change_does_not_undo_it)
{
    poll_catalog();
    const uint64_t read_lsn = source.lsn;
    Pb__Cut *earlier = read_catalog();
    add_and_commit("extra");
    take_cut(earlier, read_lsn);
    cr_assert(planned(1)->n_columns == 4 && load_reason(1) == PB__LOAD_REASON__NO_LOAD);
}

Test(current_plan, such_a_cut_with_other_rules_has_the_table_copied_again)
{
    poll_catalog();
    const uint64_t read_lsn = source.lsn;
    Pb__Cut *earlier = read_catalog();
    add_spoke(earlier, "south", "s");
    add_and_commit("extra");
    take_cut(earlier, read_lsn);
    cr_assert(load_reason(1) == PB__LOAD_REASON__CHANGED_WHILE_READ && load_reason(0) == PB__LOAD_REASON__NO_LOAD);
}

Test(current_plan, a_description_that_has_missed_the_last_change_is_left_to_the_poll)
{
    poll_catalog();
    source.open_xid = source.xid;
    add_and_commit("first");
    b->columns[3].name = "second";
    cr_assert_eq(describe(b, 0), 0);
    assert_text(planned(1)->columns[3]->name, "first");
    poll_catalog();
    assert_text(planned(1)->columns[3]->name, "second");
}

Test(current_plan, a_lost_table_takes_no_events_and_is_copied_after_the_next_poll)
{
    poll_catalog();
    send_event("\"oid\": %u", b->oid);
    commit();
    add_column(b, "extra", INT);
    cr_assert_eq(describe(b, 0), 0);
    poll_catalog();
    cr_assert(!planned(1)->change->is_lost && load_reason(1) == PB__LOAD_REASON__CHANGE_NOT_DESCRIBED);
}

Test(current_plan, the_poll_finds_a_rewrite_and_a_renamed_label_that_had_no_event)
{
    add_column(&source.tables[0], "hue", HUE);
    poll_catalog();
    source.labels[0] = "crimson";
    b->leaves[0].file++;
    b->columns[2].version++;
    poll_catalog();
    cr_assert(load_reason(0) == PB__LOAD_REASON__LABEL_RENAMED && load_reason(1) == PB__LOAD_REASON__REWRITTEN);
    cr_assert_eq(load_reason(2), PB__LOAD_REASON__NO_LOAD);
}

Test(current_plan, is_copied_only_if_it_is_new_and_has_taken_all_queued_cuts)
{
    poll_catalog();
    cr_assert_null(current_plan_copy(source.current, 2));
    g_autoptr(Pb__Plan) first = current_plan_copy(source.current, 1);
    cr_assert_not_null(first);
    cr_assert_null(current_plan_copy(source.current, 1));
    add_and_commit("extra");
    g_autoptr(Pb__Plan) second = current_plan_copy(source.current, 1);
    cr_assert_eq(second->tables[1]->n_columns, 4);
}

/* Makes a random statement, and sends its event. Returns whether the table's rows may have changed. */
static bool run_statement(GRand *random, FakeTable *table, unsigned number)
{
    g_autofree char *name = g_strdup_printf("n%u", number);
    FakeColumn *column = &table->columns[g_rand_int_range(random, 2, (int)table->column_count)];
    const int choice = g_rand_int_range(random, 0, 6);
    const bool rewrites = choice == 5 && !column->is_dropped;

    if (choice == 0) {
        add_column(table, name, g_rand_boolean(random) ? HUE : INT);
    } else if (choice == 1) {
        column->is_dropped = true;
    } else if (choice == 2) {
        column->name = g_intern_string(name);
    } else if (choice == 3) {
        table->name = g_intern_string(name);
    } else if (choice == 4) {
        set_label((unsigned)g_rand_int_range(random, 0, 3), name);
        return false;
    }
    table->leaves[0].file += rewrites;
    column->version++;
    describe(table, 0);
    return rewrites;
}

Test(current_plan, keeps_step_with_random_ddl_and_late_polls_and_asks_for_no_needless_load)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Pb__Cut *late = NULL;
    uint64_t read_lsn = 0;

    poll_catalog();
    for (unsigned number = 0; number < 400; number++) {
        const unsigned index = (unsigned)g_rand_int_range(random, 0, TABLES);
        const bool rewrites = run_statement(random, &source.tables[index], number);

        cr_assert(rewrites == (load_reason(index) != PB__LOAD_REASON__NO_LOAD), "statement %u", number);
        commit();
        g_autoptr(Pb__Cut) catalog = read_catalog();
        for (unsigned i = 0; i < TABLES; i++) {
            const Pb__Table *table = catalog->plan->tables[i];

            assert_text(planned(i)->label, table->label);
            cr_assert(planned(i)->column_hash == table->column_hash && planned(i)->load_hash == table->load_hash &&
                          planned(i)->structure == table->structure,
                      "statement %u", number);
            /* A poll that is older than a rename has the table copied again. */
            if (late != NULL && strcmp(late->plan->tables[i]->label, table->label) != 0) {
                g_clear_pointer(&late, message_free);
            }
        }
        if (late == NULL) {
            late = g_steal_pointer(&catalog);
            read_lsn = source.lsn;
        } else if (g_rand_int_range(random, 0, 3) == 0) {
            take_cut(g_steal_pointer(&late), read_lsn);
            cr_assert(!load_reason(0) && !load_reason(1) && !load_reason(2), "statement %u", number);
        }
    }
    message_free(late);
}
