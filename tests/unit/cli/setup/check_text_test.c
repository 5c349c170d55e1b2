#include "cli/setup/check_report.h"

#include <criterion/criterion.h>

static json_t *report;
static json_t *rows;

static json_t *parse(const char *text)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    json_t *parsed = json_loads(json, 0, NULL);

    cr_assert_not_null(parsed);
    return parsed;
}

static void set_up(void)
{
    json_t *table = parse("{'name': 'public.t', 'routed': true, 'bad_column': null,"
                          " 'identity': {'kind': 'primary key', 'index': 't_pkey', 'columns': ['a', 'b']},"
                          " 'logged': {'all': true, 'columns': ['a', 'b', 'c'], 'in_place': false},"
                          " 'rows': {'total': 70, 'on_no_spoke': 4, 'on_several': 2, 'spokes': {}}}");

    rows = json_object_get(table, "rows");
    report = json_pack("{s:[{s:s, s:b, s:s, s:[o]}], s:[], s:[], s:[]}", "sources", "name", "hq", "checked", true,
                       "version", "16.1", "tables", table, "spokes", "errors", "warnings");
}

static void tear_down(void)
{
    json_decref(report);
}

TestSuite(check_text, .init = set_up, .fini = tear_down);

/* The spoke sN gets N rows. */
static void add_spokes(int count)
{
    for (int i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("s%d", i);
        json_array_append_new(json_object_get(report, "spokes"), json_pack("{s:s}", "name", name));
        json_object_set_new(json_object_get(rows, "spokes"), name, json_integer(i));
    }
}

static void add_finding(const char *list, const char *role, int number, const char *message)
{
    g_autofree char *name = g_strdup_printf("s%d", number);

    json_array_append_new(json_object_get(report, list),
                          json_pack("{s:s, s:s, s:s, s:s, s:[s], s:[s]}", "kind", "any", role, name, "place", "f:1",
                                    "message", message, "remedies", "run:", "sql", "SELECT;"));
}

static void assert_says(const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);

    check_append_text(text, report);
    cr_assert_not_null(strstr(text->str, expected), "no \"%s\" in:\n%s", expected, text->str);
}

Test(check_text, has_a_column_for_each_of_a_few_spokes)
{
    add_spokes(2);
    assert_says("source hq: PostgreSQL 16.1, 1 table; run `trailhub prepare`\n"
                "schema changes: by polling. PostgreSQL rejects SET UNLOGGED on a published table. If DDL removes a "
                "table's replica identity, its updates fail until the next poll\n\n"
                "TABLE     IDENTITY                   LOGGED         BAD_COLUMN  ROWS\n"
                "public.t  primary key t_pkey (a, b)  all columns *  -             70\n"
                "* after `trailhub prepare`\n\n"
                "ROWS OF   ON NO SPOKE  ON SEVERAL  s0  s1\n"
                "public.t            4           2   0   1\n\n"
                "0 errors, 0 warnings\n");
}

Test(check_text, summarises_many_spokes_and_marks_estimates)
{
    add_spokes(200);
    json_object_set_new(rows, "estimated", json_true());
    assert_says("~ estimated from a sample; --exact reads every row\n\n"
                "ROWS OF   ON NO SPOKE  ON SEVERAL  FEWEST        MOST  EMPTY SPOKES\n"
                "public.t           ~4          ~2  s0: ~0  s199: ~199     ~1 of 200\n");
}

Test(check_text, says_once_what_spokes_share)
{
    for (int i = 0; i < 7; i++) {
        add_finding("errors", "spoke", i, "bad\033");
    }
    assert_says("\nerror (spokes s0, s1, s2, s3, s4 and 2 more): f:1: bad\\x1b\nhint: run:\n    SELECT;\n\n7 errors");
}

Test(check_text, shortens_only_the_warnings_about_spokes)
{
    for (int i = 0; i < 13; i++) {
        g_autofree char *message = g_strdup_printf("fault %d", i);
        add_finding("warnings", "source", i, message);
        add_finding("warnings", "spoke", i, message);
        add_finding("errors", "spoke", i, message);
    }
    assert_says("warning (source s12): f:1: fault 12");
    assert_says("error (spoke s12): f:1: fault 12");
    assert_says("and 3 more like those");
}
