#include "tests/unit/import/support.h"

#define EXTRACT(text) "ext.prm", "EXTRACT ext\nEXTTRAIL ./dirdat/lt\n" text
#define PUMP(name, host, text) name, "EXTRACT " name "\nRMTHOST " host ", MGRPORT 7809\nRMTTRAIL ./dirdat/rt\n" text
#define REPLICAT(name, text) name, "REPLICAT " name "\n" text
#define MAP_ALL "MAP *.*, TARGET *.*;"

Test(entries, a_row_must_pass_every_process_under_the_name_that_it_has_there)
{
    assert_tables(IMPORT(EXTRACT("TABLE a.b, TARGET x.b, WHERE (e = 1), COLSEXCEPT (pin);\nTABLE a.c;"),
                         PUMP("pump", "far", "TABLE x.*, TARGET y.old_*, FILTER (p > 2);"),
                         REPLICAT("r", "MAP y.old_b, TARGET z.b, FILTER (r < 3);\nMAP a.c, TARGET a.c;")),
                  "a.b where=(e = 1 AND p > 2 AND r < 3) target=z.b exclude=pin");
}

Test(entries, a_wildcard_gets_only_what_the_other_processes_have)
{
    assert_tables(IMPORT(EXTRACT("TABLE a.b;\nTABLE c.*;"), REPLICAT("r", MAP_ALL)), "c.*\na.b");
    assert_tables(IMPORT(EXTRACT("TABLE *.*;"), REPLICAT("r", "MAP a.b, TARGET a.b;\nMAP c.*, TARGET d.*;")),
                  "c.* target=d.*\na.b");
    assert_tables(IMPORT(EXTRACT("TABLE a.*, TARGET x.*;"), REPLICAT("r", "MAP x.b, TARGET x.b;")), "a.b target=x.b");
    assert_noted(IMPORT(EXTRACT("TABLE a.b;"), REPLICAT("r", "MAP a.c, TARGET a.c;")), "r:2: dropped MAP a.c");
    assert_left_out(IMPORT(REPLICAT("r", MAP_ALL)), "r:2: left out *.*: the files do not name its schema", "");
}

Test(entries, exclusions_become_skips_under_a_wildcard)
{
    assert_tables(IMPORT(EXTRACT("TABLE a.*;\nTABLE t.*;\nTABLEEXCLUDE a.b\nTABLEEXCLUDE *.log;\nSCHEMAEXCLUDE t"),
                         REPLICAT("r", "MAPEXCLUDE a.c\n" MAP_ALL)),
                  "a.*\na.b skip\na.log skip\na.c skip");
}

Test(entries, only_a_wildcard_exclusion_also_takes_a_table_with_its_own_statement)
{
    assert_tables(IMPORT_REPLICAT("MAPEXCLUDE a.b\nMAP a.*, TARGET a.*;\nMAP a.b, TARGET a.c;"), "a.*\na.b target=a.c");
    assert_tables(IMPORT_REPLICAT("MAPEXCLUDE a.t*\nMAP a.tb, TARGET a.*;\nMAP a.c, TARGET a.*;"), "a.c");
    assert_tables(
        IMPORT("GLOBALS", "EXCLUDEWILDCARDOBJECTSONLY", REPLICAT("r", "MAPEXCLUDE a.t*\nMAP a.tb, TARGET a.*;")),
        "a.tb");
}

Test(entries, a_wildcard_for_a_part_of_a_name_never_widens)
{
    assert_tables(
        IMPORT(EXTRACT("TABLE a.ord1;\nTABLE a.ord22;\nTABLE a.x;"), REPLICAT("r", "MAP a.ORD?, TARGET a.*;")),
        "a.ord1");
    assert_tables(IMPORT_REPLICAT("MAP a.*, TARGET a.*;\nMAP a.ord*, TARGET a.*, FETCHCOLS (x);\nMAPEXCLUDE b.t*"),
                  "a.*");
    assert_left_out(IMPORT(EXTRACT("TABLE a.ord*;\nTABLE a.b;"), REPLICAT("r", MAP_ALL)), "ext.prm:3: left out a.ord*",
                    "a.b");
    assert_left_out(IMPORT(EXTRACT("TABLE a.*;\nTABLE a.b;\nTABLEEXCLUDE a.tmp*"), REPLICAT("r", MAP_ALL)),
                    "left out a.*: a.tmp* is excluded", "a.b");
    assert_left_out(IMPORT(EXTRACT("TABLE a.x*;"), REPLICAT("r", "MAP a.*y, TARGET a.*;")), "left out a.*y", "");
    assert_left_out(IMPORT_REPLICAT("MAP a.*, TARGET a.old_*;"), "TARGET renames the tables of a wildcard", "");
}

Test(entries, of_several_statements_the_exact_or_the_first_one_wins)
{
    assert_tables(IMPORT_REPLICAT("MAP a.*, TARGET a.*;\nMAP a.b, TARGET a.b, WHERE (n = 1);\n"
                                  "MAP a.b, TARGET a.b, WHERE (n = 2);"),
                  "a.*\na.b where=(n = 1)");
    assert_tables(IMPORT_REPLICAT("ALLOWDUPTARGETMAP\nMAP a.b, TARGET a.b, WHERE (n = 1);\n"
                                  "MAP a.b, TARGET a.b, WHERE (n = 2);"),
                  "a.b where=(n = 1 OR n = 2)");
    assert_tables(IMPORT(EXTRACT("TABLE a.*;\nTABLE a.b, WHERE (n = 1);\nTABLE a.b, WHERE (n = 2);")),
                  "a.*\na.b where=(n = 1 OR n = 2)");
}

Test(entries, a_table_has_one_target_and_a_target_one_table)
{
    assert_left_out(IMPORT_REPLICAT("MAP a.*, TARGET a.*;\nMAP a.b, TARGET a.copy;"), "several statements write it",
                    "a.*\na.b skip");
    assert_left_out(IMPORT_REPLICAT("MAP a.b, TARGET t.x;\nMAP a.c, TARGET t.x;"), "a.c of hq has the same target", "");
    assert_left_out(IMPORT_REPLICAT("MAP a.b, TARGET trailhub.b;"), "is reserved", "");
    assert_left_out(IMPORT_REPLICAT("MAP a.b, TARGET c;"), "its TARGET has no schema", "");
}

Test(entries, colmap_without_usedefaults_sends_only_what_it_reads)
{
    assert_tables(IMPORT_REPLICAT("MAP a.b, TARGET a.b, COLMAP (id = id, no = nr, k = 1), KEYCOLS (no);"),
                  "a.b key=nr columns=id,nr no:=(nr) k:=(1)");
    assert_noted(IMPORT_REPLICAT("MAP a.b, TARGET a.b, COLMAP (id = id, no = nr);"), "the spoke needs nr");
}

Test(entries, a_later_process_sees_the_columns_that_an_earlier_one_made)
{
    assert_tables(IMPORT(EXTRACT("TABLE a.b, COLS (id, x, y, z);"),
                         PUMP("pump", "far", "TABLE a.b, TARGET a.b, COLSEXCEPT (z), COLMAP (USEDEFAULTS, w = x + 1);"),
                         REPLICAT("r", "MAP a.b, TARGET a.b, FILTER (w > 5), COLMAP (USEDEFAULTS, v = w - y);")),
                  "a.b where=(x > 4) columns=id,x,y w:=(x + 1) v:=(x + 1 - y)");
}

Test(entries, an_excluded_column_reaches_no_site)
{
    assert_left_out(IMPORT(EXTRACT("TABLE a.b, COLSEXCEPT (pin);"), REPLICAT("r", "MAP a.b, WHERE (pin = 1);")),
                    "the column pin does not get this far", "");
    assert_left_out(IMPORT(EXTRACT("TABLE a.b, COLSEXCEPT (pin), COLMAP (USEDEFAULTS, p = @STRLEN (pin));")),
                    "COLMAP reads the excluded column pin", "");
}

Test(entries, a_value_that_an_extract_masks_reaches_no_site)
{
    assert_left_out(IMPORT(EXTRACT("TABLE a.b, COLMAP (USEDEFAULTS,\n card = @STREXT (card, 13, 16));")),
                    "ext.prm:4: left out a.b: this COLMAP keeps the value of card from the site", "");
    assert_left_out(IMPORT(EXTRACT("TABLE a.b, COLMAP (id = id, n = @STRLEN (pin));")), "keeps the value of pin", "");
    assert_tables(IMPORT(EXTRACT("TABLE a.b, COLMAP (no = id, n = id + 1);")), "a.b columns=id no:=(id) n:=(id + 1)");
    assert_noted(IMPORT(EXTRACT("TABLE a.b, COLMAP (USEDEFAULTS, pin = 'x');")), "if the source has a column pin");
}

Test(entries, constants_that_differ_become_vars)
{
    g_auto(Imported) imported = IMPORT(
        REPLICAT("x", "MAP a.b, FILTER (@STREQ (site, 'NO') AND n > -1 AND @VALONEOF (name, 'a, b') AND k = 7);"
                      "MAP a.c, WHERE (site = 'NO');\nMAP a.d, WHERE (site = 'null');"),
        REPLICAT("y", "MAP a.b, FILTER (@STREQ (site, '07') AND n > 1.5 AND @VALONEOF (name, 'c', '') AND k = 7);"
                      "MAP a.c, WHERE (site = '07');\nMAP a.d, WHERE (site = 'it''s');"));

    cr_expect_str_eq(imported.tables, "a.b where=(site::bpchar = spoke.site AND n > spoke.n::numeric AND "
                                      "name = ANY(spoke.own_name) AND k = 7)\n"
                                      "a.c where=(site = spoke.site)\na.d where=(site = spoke.site_2)");
    cr_expect_str_eq(imported.spokes,
                     "x site=NO n=-1 own_name=[a, b] site_2=null\ny site=07 n=1.5 own_name=[c|] site_2=it's");
}

Test(entries, alternatives_for_one_column_become_a_list_var)
{
    g_auto(Imported) imported = IMPORT(REPLICAT("x", "MAP a.b, WHERE (n = 5 \\ m AND s = 'A');"),
                                       REPLICAT("y", "MAP a.b, WHERE (n = 6 \\ m AND (s = 'B' OR s = 'C'));"),
                                       REPLICAT("z", "MAP a.b, FILTER (n = 7 \\ m AND @VALONEOF (s, 'D', 'E', 'F'));"));

    cr_expect_str_eq(imported.tables, "a.b where=(n = spoke.n % m AND s = ANY(spoke.s))");
    cr_expect_str_eq(imported.spokes, "x n=5 s=[A]\ny n=6 s=[B|C]\nz n=7 s=[D|E|F]");
}

Test(entries, other_differences_in_rows_name_the_spokes)
{
    g_auto(Imported) imported =
        IMPORT(REPLICAT("w", "MAP a.b, WHERE (n = 1 OR m = 0);\nMAP a.c;"),
               REPLICAT("x", "MAP a.b, WHERE (n = 2 OR m = 0);"), REPLICAT("y", "MAP a.b;"), REPLICAT("z", "MAP a.c;"));

    cr_expect_str_eq(imported.tables,
                     "a.b where=((spoke.name IN ('w', 'x') AND (n = spoke.n OR m = 0)) OR spoke.name = 'y')\n"
                     "a.c where=(spoke.name IN ('w', 'z'))");
    cr_expect_str_eq(imported.spokes, "w n=1\nx n=2\ny n=~\nz n=~");
}

Test(entries, differences_in_targets_or_columns_leave_the_table_out)
{
    assert_left_out(IMPORT(REPLICAT("x", "MAP a.b, TARGET x.b;\nMAP a.c, COLS (i, j);"),
                           REPLICAT("y", "MAP a.b, TARGET y.b;\nMAP a.c, COLS (j, i);")),
                    "y:2: left out a.b: x:2 gives it another target", "a.c columns=i,j");
}

#define TWO_PUMPS(first, second)                                                      \
    EXTRACT("TABLE a.b;"), PUMP(first, "host1.example", "TABLE a.b, WHERE (n = 1);"), \
        PUMP(second, "host2", "TABLE a.b, WHERE (n = 2);")

Test(entries, a_replicat_gets_the_rows_of_its_own_pump)
{
    assert_spokes(IMPORT(TWO_PUMPS("one", "two"), REPLICAT("x", "-- trailhub: reads TWO\n" MAP_ALL),
                         REPLICAT("y", "USERID gg@host1:1521/db\n" MAP_ALL)),
                  "x n=2\ny n=1");
    assert_noted(IMPORT(TWO_PUMPS("pmp_west", "pmp_east"), REPLICAT("repeast", MAP_ALL)),
                 "repeast is taken to read the trail rt of pmp_east");
    assert_left_out(IMPORT(TWO_PUMPS("one", "two"), REPLICAT("x", MAP_ALL)), "do not say which trail x reads", "");
}

Test(entries, commands_for_ggsci_say_which_trail_is_read)
{
    assert_spokes(IMPORT("e",
                         "EXTRACT e\nRMTTRAIL dirdat/aa\nTABLE a.b, WHERE (n = 1);\n"
                         "RMTTRAIL dirdat/bb\nTABLE a.b, WHERE (n = 2);",
                         "add.oby", "DBLOGIN USERID a, PASSWORD sekret\nadd replicat X, parallel, exttrail ./dirdat/BB",
                         REPLICAT("x", MAP_ALL), REPLICAT("y", "-- ADD REPLICAT y, EXTTRAIL /gg/dirdat/aa\n" MAP_ALL)),
                  "x n=2\ny n=1");
}

Test(entries, a_replicat_may_name_its_trail)
{
    assert_tables(IMPORT(EXTRACT("TABLE a.b;\nEXTTRAIL bb\nTABLE a.c;"), REPLICAT("x", "EXTTRAIL bb\n" MAP_ALL)),
                  "a.c");
}

Test(entries, a_trail_that_lacks_a_replicats_tables_is_not_its_own)
{
    assert_tables(IMPORT(EXTRACT("TABLE a.*;\nTABLE b.*;"), PUMP("one", "h", "TABLE a.*;"),
                         PUMP("two", "h", "TABLE b.*;"), REPLICAT("x", "MAP a.*, TARGET a.*;"),
                         REPLICAT("y", "MAP b.*, TARGET b.*;")),
                  "a.* where=(spoke.name = 'x')\nb.* where=(spoke.name = 'y')");
}

Test(entries, a_map_by_name_shows_that_the_trail_has_the_table)
{
    assert_noted(IMPORT(EXTRACT("TABLE a.*;"), PUMP("one", "h", "TABLE a.b;\nTABLE a.c;"),
                        PUMP("two", "h", "TABLE a.b;"), REPLICAT("x", "MAP a.b;\nMAP a.c;")),
                 "x:3: only some trails have this table");
}

Test(entries, an_extract_with_a_remote_trail_is_a_pump_only_if_it_can_be)
{
    assert_tables(IMPORT(EXTRACT("TABLE a.b;"), PUMP("direct", "h", "TABLE a.c;"), REPLICAT("x", "MAP a.c;")), "a.c");
    assert_tables(
        IMPORT(PUMP("first", "h", "TABLE a.b;"), PUMP("second", "h", "PASSTHRU\nTABLE a.*;"), REPLICAT("x", MAP_ALL)),
        "a.b");
}

Test(entries, each_container_is_a_source)
{
    assert_tables(IMPORT(EXTRACT("SOURCECATALOG pdb1\nTABLE a.b;"), REPLICAT("r", "MAP pdb1.a.*, TARGET far.a.*;")),
                  "a.b");
    assert_tables(IMPORT(EXTRACT("TABLE pdb1.a.b;\nSOURCECATALOG pdb2\nTABLE a.*;"),
                         REPLICAT("r", "MAP pdb1.a.*, TARGET one.*;\nMAP pdb2.a.*, TARGET two.*;")),
                  "pdb1: a.b target=one.b\npdb2: a.* target=two.*");
}

Test(entries, sequences_are_listed_and_are_no_tables)
{
    assert_tables(IMPORT(EXTRACT("TABLE a.*;\nSEQUENCE a.next;\nSEQUENCE b.*;"),
                         REPLICAT("r", "MAP a.b, TARGET a.b;\nMAP a.next, TARGET a.next;")),
                  "a.b\nsequence a.next\nsequence b.");
    assert_left_out(IMPORT(EXTRACT("SEQUENCE a.s*;")), "ext.prm:3: left out a.s*", "");
}
