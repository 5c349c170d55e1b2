#include "capture/stream/relations.h"

#include "tests/unit/capture/wire.h"

static Pb__Cut *cut;
static Relations *relations;

static void set_up(void)
{
    cut = sample_cut();
    add_leaf(cut->plan->tables[1], 20);
    relations = relations_new();
    relations_set_plan(relations, cut->plan);
}

static void tear_down(void)
{
    relations_free(relations);
    message_free(cut);
}

TestSuite(relations, .init = set_up, .fini = tear_down);

static const Relation *describe(uint32_t oid, char identity, const char *columns)
{
    g_autoptr(GString) bytes = wire_relation(oid, identity, columns);

    relations_describe(relations, oid, wire_parse(bytes).rest);
    return relations_find(relations, oid, NULL);
}

Test(relations, match_columns_by_name_in_any_order)
{
    const Relation *relation = describe(20, 'f', "body,id,zone");

    cr_assert(relation->table == cut->plan->tables[1] && relation->index == 1 &&
              relation->mismatch == PB__LOAD_REASON__NO_LOAD);
    cr_assert(relation->order[0] == 2 && relation->order[1] == 0 && relation->order[2] == 1);
}

Test(relations, report_each_way_of_differing_from_the_plan)
{
    cr_assert_eq(describe(20, 'f', COLUMNS ",more")->mismatch, PB__LOAD_REASON__COLUMN_ADDED);
    cr_assert_eq(describe(20, 'f', "id,zone")->mismatch, PB__LOAD_REASON__COLUMN_DROPPED);
    cr_assert_eq(describe(20, 'f', "id,area,body")->mismatch, PB__LOAD_REASON__COLUMN_RENAMED);
    cr_assert_eq(describe(20, 'f', "id,zone:23,body")->mismatch, PB__LOAD_REASON__COLUMN_RETYPED);
    cr_assert_eq(describe(20, 'f', "id,zone:25:14,body")->mismatch, PB__LOAD_REASON__COLUMN_RETYPED);
    cr_assert_eq(describe(20, 'f', COLUMNS)->mismatch, PB__LOAD_REASON__NO_LOAD);
}

Test(relations, put_the_columns_that_only_a_child_has_last)
{
    cut->plan->tables[1]->oid = 21;
    add_leaf(cut->plan->tables[1], 21);
    relations_set_plan(relations, cut->plan);
    const Relation *relation = describe(20, 'f', "more,body,id,most,zone");

    cr_assert(relation->mismatch == PB__LOAD_REASON__NO_LOAD && relation->columns->len == 5);
    cr_assert_arr_eq(relation->order, ((uint32_t[]){3, 2, 0, 4, 1}), 5 * sizeof(uint32_t));
    cr_assert_eq(describe(20, 'f', "more,body,id,most")->mismatch, PB__LOAD_REASON__COLUMN_RENAMED);
    cr_assert_eq(describe(21, 'f', COLUMNS ",more")->mismatch, PB__LOAD_REASON__COLUMN_ADDED);
}

Test(relations, belong_to_each_table_that_they_inherit_from)
{
    add_leaf(cut->plan->tables[0], 20);
    relations_set_plan(relations, cut->plan);
    const Relation *relation = describe(20, 'f', COLUMNS);

    cr_assert(relation->index == 0 && relation->next->index == 1 && relation->next->next == NULL);
}

Test(relations, need_only_the_key_logged_where_old_rows_are_not_whole)
{
    cr_assert(describe(20, 'd', "zone,*id,body")->logs_too_little);
    cut->plan->tables[1]->whole_old_rows = false;
    cr_assert_not(describe(20, 'd', "zone,*id,body")->logs_too_little);
    cr_assert(describe(20, 'i', "*zone,id,body")->logs_too_little);
}

Test(relations, are_matched_again_under_each_plan)
{
    cr_assert_null(describe(10, 'f', COLUMNS)->table);
    add_leaf(cut->plan->tables[0], 10);
    relations_set_plan(relations, cut->plan);
    cr_assert_eq(relations_find(relations, 10, NULL)->table, cut->plan->tables[0]);
    message_take_text(&cut->plan->tables[0]->problem, g_strdup("unlogged"));
    relations_set_plan(relations, cut->plan);
    cr_assert_null(relations_find(relations, 10, NULL)->table);
}

Test(relations, must_be_described_first)
{
    GError *error = NULL;

    cr_assert_null(relations_find(relations, 20, &error));
    assert_error(&error, ERROR_CORRUPT, "relation 20");
}
