#include "tests/unit/config/support.h"

#define TABLES "sources:\n  hq:\n    tables:\n      "
#define VARS "spokes:\n  eu:\n    vars:\n      "

static const Pb__Var *var_at(const Config *config, unsigned index)
{
    return spoke_at(config, 0)->vars->pdata[index];
}

Test(sources_and_spokes, keeps_tables_in_order_with_their_lines)
{
    g_autoptr(Config) config = load(TABLES "Public.Customer:\n"
                                           "        where: country = ANY(spoke.countries)\n"
                                           "      catalog.*:\n"
                                           "      catalog.draft: {skip: yes}\n");

    cr_assert_str_eq(table_at(config, 0)->spec.name, "customer");
    cr_assert_str_eq(table_at(config, 0)->spec.where, "country = ANY(spoke.countries)");
    cr_assert_eq(table_at(config, 0)->line, 4);
    cr_assert(g_str_has_suffix(table_at(config, 0)->spec.where_place, "/trailhub.yaml:5"));
    cr_assert_str_empty(table_at(config, 1)->spec.name);
    cr_assert_str_empty(table_at(config, 1)->spec.where);
    cr_assert_not(table_at(config, 1)->spec.skip);
    cr_assert(table_at(config, 2)->spec.skip);
}

Test(sources_and_spokes, refuses_an_empty_rule)
{
    assert_refused(TABLES "a.b:\n        where:\n", 5, "where is empty");
    assert_refused(TABLES "a.b: {where: ' '}", 4, "where is empty");
    assert_refused(TABLES "a.b: {where: null}", 4, "where is empty");
    assert_refused(TABLES "a.b:\n      where: c = 1", 5, "check the indentation");
    assert_refused(TABLES "a.b: c = 1", 4, "where: ...");
}

Test(sources_and_spokes, refuses_a_skip_that_is_unclear)
{
    assert_refused(TABLES "a.b: {skip: true, where: c = 1}", 4, "both skip and where");
    assert_refused(TABLES "a.b: {skip: maybe}", 4, "true or false");
}

Test(sources_and_spokes, refuses_a_list_of_tables)
{
    assert_refused(TABLES "- public.a\n", 3, "no dashes");
}

Test(sources_and_spokes, refuses_a_table_without_a_schema)
{
    assert_refused(TABLES "customer:\n", 4, "write public.customer");
}

Test(sources_and_spokes, refuses_two_spellings_of_one_name)
{
    assert_refused(TABLES "public.T:\n      public.\"t\":\n", 5, "another spelling of public.T on line 4");
    assert_refused("spokes:\n  eu:\n  EU:\n", 3, "more than case");
    assert_refused("sources:\n  hq:\n  Hq:\n", 3, "more than case");
    assert_refused(VARS "site: 1\n      Site: 2\n", 5, "more than case");
}

Test(sources_and_spokes, tells_apart_tables_that_sql_tells_apart)
{
    g_autoptr(Config) config = load(TABLES "{a.t, a.\"T\", a.*, a.\"*\", ab.c, a.bc}");

    cr_assert_str_eq(table_at(config, 5)->spec.name, "bc");
}

Test(sources_and_spokes, limits_the_characters_and_length_of_names)
{
    g_autofree char *longest = g_strdup_printf("sources: {%032d: {}}\nspokes: {%063d: {}, _a.b-c: {}}", 0, 0);
    g_autofree char *long_source = g_strdup_printf("sources: {%033d: {}}", 0);
    g_autofree char *long_spoke = g_strdup_printf("spokes: {%064d: {}}", 0);

    config_free(load(longest));
    assert_refused(long_source, 1, "up to 32");
    assert_refused(long_spoke, 1, "up to 63");
    assert_refused("spokes: {..: {}}", 1, "not a valid name");
    assert_refused("spokes: {a/b: {}}", 1, "not a valid name");
    assert_refused("spokes: {'': {}}", 1, "not a valid name");
}

Test(sources_and_spokes, reads_the_load_policy)
{
    g_autoptr(Config) config = load("spokes: {a: {}, b: {load: replace}, c: {load: none}}");

    cr_assert_eq(spoke_at(config, 0)->load, PB__LOAD_POLICY__REFUSE);
    cr_assert_eq(spoke_at(config, 1)->load, PB__LOAD_POLICY__REPLACE);
    cr_assert_eq(spoke_at(config, 2)->load, PB__LOAD_POLICY__NONE);
    assert_refused("spokes: {a: {load: no}}", 1, "replace or none");
}

Test(sources_and_spokes, keeps_the_spelling_of_values)
{
    g_autoptr(Config) config = load(VARS "région: [NO, 01234, 1.10, 'null', '', !!str ~, nULL]");
    const char *const expected[] = {"NO", "01234", "1.10", "null", "", "~", "nULL"};

    cr_assert(var_at(config, 0)->is_list);
    cr_assert_eq(var_at(config, 0)->n_values, G_N_ELEMENTS(expected));
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        cr_assert_str_eq(var_at(config, 0)->values[i]->text, expected[i]);
    }
}

Test(sources_and_spokes, reads_only_unquoted_nulls_as_null)
{
    g_autoptr(Config) config = load(VARS "{a: null, b: ~, c: Null, d: NULL, e: , f: [~], g: []}");

    for (unsigned i = 0; i < 6; i++) {
        cr_assert_eq(var_at(config, i)->n_values, 1);
        cr_assert(var_at(config, i)->values[0]->is_null);
        cr_assert_eq(var_at(config, i)->is_list, i == 5);
    }
    cr_assert_eq(var_at(config, 6)->n_values, 0);
}

Test(sources_and_spokes, refuses_a_var_that_no_rule_could_use)
{
    assert_refused(VARS "Name: a", 4, "spoke.name");
    assert_refused(VARS "site-id: 1", 4, "not a valid name");
    assert_refused(VARS "1st: 1", 4, "not a valid name");
    assert_refused(VARS "a: [[1]]", 4, "flat list");
    assert_refused(VARS "a: {b: 1}", 4, "flat list");
}
