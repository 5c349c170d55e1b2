#include "plan/spoke_view.h"
#include "tests/unit/capture/ddl/fake_source.h"

TestSuite(table_change, .init = fake_source_set_up, .fini = fake_source_tear_down);

static FakeTable *const a = &source.tables[0];

Test(table_change, an_added_column_needs_no_load_and_comes_with_a_definition)
{
    poll_catalog();
    add_column(a, "extra", INT);
    cr_assert_eq(describe(a, 0), 1);
    cr_assert_eq(load_reason(0), PB__LOAD_REASON__NO_LOAD);
    assert_text(planned(0)->columns[3]->name, "extra");
    assert_text(planned(0)->change->definition->columns[3]->name, "extra");
}

Test(table_change, a_statement_that_changes_nothing_of_ours_is_no_change)
{
    poll_catalog();
    cr_assert_eq(describe(a, 0), 0);
    cr_assert_not(commit());
}

Test(table_change, a_column_that_the_rule_reads_may_change_only_to_a_type_that_compares_alike)
{
    poll_catalog();
    a->columns[1].type = TEXT;
    a->columns[2].type = INT;
    describe(a, 0);
    cr_assert_eq(load_reason(0), PB__LOAD_REASON__NO_LOAD);
    a->columns[1].type = INT;
    describe(a, 0);
    cr_assert_eq(load_reason(0), PB__LOAD_REASON__RULE_COLUMN_CHANGED);
}

Test(table_change, a_table_whose_rule_no_longer_compiles_is_lost)
{
    poll_catalog();
    a->columns[1].name = "area";
    describe(a, 0);
    cr_assert(planned(0)->change->is_lost);
    assert_text(planned(0)->columns[1]->name, "zone");
}

Test(table_change, a_new_money_column_needs_a_load)
{
    poll_catalog();
    add_column(a, "price", MONEY);
    describe(a, 0);
    cr_assert_eq(load_reason(0), PB__LOAD_REASON__MONEY_ADDED);
}

Test(table_change, a_new_file_needs_a_load_only_together_with_changed_columns)
{
    poll_catalog();
    a->leaves[0].file++;
    describe(a, 0);
    cr_assert_eq(load_reason(0), PB__LOAD_REASON__NO_LOAD);
    a->leaves[0].file++;
    a->columns[2].version++;
    describe(a, 0);
    cr_assert_eq(load_reason(0), PB__LOAD_REASON__REWRITTEN);
}

Test(table_change, a_table_may_take_a_free_name_but_not_another_tables)
{
    poll_catalog();
    a->name = "z";
    describe(a, 0);
    assert_text(planned(0)->label, "public.z");
    a->name = "b";
    describe(a, 0);
    cr_assert(planned(0)->change->is_lost);
}

Test(table_change, an_excluded_column_stays_excluded_when_it_is_renamed)
{
    MESSAGE_APPEND(source.entry, columns, g_strdup("note"));
    poll_catalog();
    a->columns[2].name = "remark";
    describe(a, 0);
    cr_assert(!planned(0)->change->is_lost && table_excludes(planned(0), "remark"));
    cr_assert_eq(planned(0)->change->definition->n_columns, 2);

    /* Now the configuration names another column. */
    add_column(a, "note", TEXT);
    describe(a, 0);
    cr_assert(planned(0)->change->is_lost);
}

Test(table_change, a_table_that_could_not_be_described_is_lost)
{
    poll_catalog();
    cr_assert_eq(send_event("\"oid\": %u", a->oid), 1);
    cr_assert(planned(0)->change->is_lost);
}
