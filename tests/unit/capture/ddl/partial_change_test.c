#include "capture/ddl/enum_labels.h"
#include "tests/unit/capture/ddl/fake_source.h"

TestSuite(partial_change, .init = fake_source_set_up, .fini = fake_source_tear_down);

static FakeTable *const a = &source.tables[0];

enum {
    BOUNDED = FIRST_OID + 10,
    UNBOUNDED,
    NEWEST
};

static void partition(void)
{
    a->leaves[0] = (FakeLeaf){BOUNDED, 1, "id<5"};
    a->leaves[1] = (FakeLeaf){UNBOUNDED, 1, ""};
    a->leaf_count = 2;
    poll_catalog();
}

Test(partial_change, a_new_partition_needs_a_load_unless_it_is_empty)
{
    partition();
    a->leaves[a->leaf_count++] = (FakeLeaf){NEWEST, 1, ""};
    cr_assert_eq(describe_last_leaf(a, NEWEST), 1);
    cr_assert(load_reason(0) == PB__LOAD_REASON__NO_LOAD && planned(0)->on_source->n_leaves == 3);
    a->leaves[a->leaf_count++] = (FakeLeaf){NEWEST + 1, 1, ""};
    describe_last_leaf(a, 0);
    cr_assert_eq(load_reason(0), PB__LOAD_REASON__LEAF_ADDED);
}

Test(partial_change, the_rows_of_a_dropped_partition_are_found_by_its_bounds_or_else_need_a_load)
{
    partition();
    cr_assert_eq(send_event("\"event\": \"dropped\", \"relations\": [%d]", BOUNDED), 1);
    cr_assert(load_reason(0) == PB__LOAD_REASON__NO_LOAD && planned(0)->change->n_removed_bounds == 1);
    assert_text(planned(0)->change->removed_bounds[0], "id<5");
    send_event("\"event\": \"dropped\", \"relations\": [%d]", UNBOUNDED);
    cr_assert_eq(load_reason(0), PB__LOAD_REASON__LEAF_REMOVED);
}

Test(partial_change, a_detached_partition_leaves_only_the_tables_that_the_event_names)
{
    static const char *const event = "\"event\": \"detached\", \"relations\": [%d], \"tables\": [%u]";

    partition();
    cr_assert_eq(send_event(event, BOUNDED, source.tables[1].oid), 0);
    cr_assert_eq(send_event(event, BOUNDED, a->oid), 1);
}

Test(partial_change, a_dropped_table_is_left_to_the_poll)
{
    partition();
    cr_assert_eq(send_event("\"event\": \"dropped\", \"relations\": [%u, %d]", a->oid, BOUNDED), 0);
}

Test(partial_change, a_first_child_makes_its_table_lost)
{
    poll_catalog();
    a->leaves[a->leaf_count++] = (FakeLeaf){NEWEST, 1, ""};
    describe_last_leaf(a, NEWEST);
    cr_assert(planned(0)->change->is_lost);
}

Test(partial_change, a_dropped_index_is_named_to_its_table_alone)
{
    poll_catalog();
    cr_assert_eq(send_event("\"event\": \"dropped\", \"indexes\": [%u]", a->oid + 1), 1);
    cr_assert(planned(0)->change->definition->is_partial && planned(0)->change->definition->n_dropped_indexes == 1);
}

Test(partial_change, the_rewrite_of_many_partitions_is_one_change)
{
    partition();
    cr_assert_eq(send_event("\"event\": \"rewritten\", \"oid\": %d", BOUNDED), 1);
    cr_assert_eq(send_event("\"event\": \"rewritten\", \"oid\": %d", UNBOUNDED), 0);
    cr_assert_eq(load_reason(0), PB__LOAD_REASON__REWRITTEN);
}

Test(partial_change, a_new_label_reaches_the_tables_that_hold_its_enum)
{
    add_column(a, "hue", HUE);
    poll_catalog();
    cr_assert_eq(set_label(2, "blue"), 1);
    cr_assert(load_reason(0) == PB__LOAD_REASON__NO_LOAD && !planned(0)->change->renames_labels);
    assert_text(planned(0)->change->definition->needs[0]->labels[2], "blue");
}

static bool may_be_outdated(const char *hue)
{
    const Value row[4] = {[3] = {hue, (uint32_t)strlen(hue), VALUE_TEXT}};

    return enum_labels_may_be_outdated(planned(0), row);
}

Test(partial_change, a_table_remembers_the_names_that_its_labels_have_lost)
{
    add_column(a, "hue", HUE);
    poll_catalog();
    const uint64_t lsn = source.lsn;
    set_label(0, "crimson");
    cr_assert(load_reason(0) == PB__LOAD_REASON__NO_LOAD && planned(0)->change->renames_labels);
    commit();
    poll_catalog();
    cr_assert_gt(planned(0)->on_source->relabel_lsn, lsn);
    cr_assert(may_be_outdated("red") && !may_be_outdated("crimson") && !may_be_outdated("green"));
}

Test(partial_change, a_renamed_label_needs_a_load_if_the_rule_reads_it)
{
    a->columns[1].type = HUE;
    poll_catalog();
    set_label(0, "crimson");
    cr_assert_eq(load_reason(0), PB__LOAD_REASON__RULE_COLUMN_CHANGED);
}

Test(partial_change, an_event_that_has_missed_a_label_makes_the_table_lost)
{
    add_column(a, "hue", HUE);
    poll_catalog();
    source.labels[1] = NULL;
    set_label(0, "crimson");
    cr_assert(planned(0)->change->is_lost);
}
