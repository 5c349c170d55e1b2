#include "tests/unit/import/support.h"

#define MAP_AB "MAP a.b, TARGET a.b;\n"

Test(parameters, comments_and_line_breaks_may_stand_anywhere_outside_strings)
{
    assert_tables(
        IMPORT_REPLICAT("COMMENT it's MAP a.x;\nMAP a.b -- TARGET a.x;\n\n TARGET a.c & -- why\n"
                        "comment COLS (x)\n KEYCOLS (id,\n comment) WHERE (s = '--;''')\n;MAP a.d TARGET a.*;"),
        "a.b where=(s = '--;''') target=a.c key=id,comment\na.d");
}

Test(parameters, names_fold_as_the_feed_folds_them)
{
    assert_tables(
        IMPORT_REPLICAT("MAP \"HR\".\"Order Lines\", TARGET Hr.\"USER\", COLS (\"No\", no, \"a: #b\", Order);"),
        "hr.Order Lines target=hr.user columns=No,no,a: #b,order");
}

Test(parameters, several_may_share_a_line)
{
    assert_left_out(IMPORT_REPLICAT("ASSUMETARGETDEFS MAP a.b, TARGET a.b; GROUPTRANSOPS 9 IGNOREDELETES\n"
                                    "MAP a.c, TARGET a.c;"),
                    "r.prm:2: left out a.c: IGNOREDELETES", "a.b");
    assert_tables(IMPORT("e", "EXTRACT e USERID a SEQUENCE a.s; DDL INCLUDE ALL &\nTABLE a.b;"), "a.b\nsequence a.s");
    assert_spokes(IMPORT("r", "REPLICAT r APPLY_PARALLELISM 3"), "r workers=3");
    assert_left_out(IMPORT_REPLICAT("USERID a CUSEREXIT x.so F\n" MAP_AB), "CUSEREXIT", "");
}

Test(parameters, each_dropped_one_is_listed_with_its_line_and_a_reason)
{
    assert_noted(IMPORT_REPLICAT("REPORTCOUNT EVERY 5 MINUTES,\n RATE\n" MAP_AB), "r.prm:2: dropped REPORTCOUNT: `");
    assert_noted(IMPORT_REPLICAT("MAP a.b, TARGET a.b,\n FETCHCOLS (x);"), "r.prm:3: dropped FETCHCOLS: ");
    assert_noted(IMPORT_REPLICAT(MAP_AB "HANDLECOLLISIONS\nREPERROR (1, IGNORE)"),
                 "r.prm:3: dropped HANDLECOLLISIONS: it applies to");
    assert_noted(IMPORT_REPLICAT("SQLEXEC 'alter session set x = 1;'\n" MAP_AB), "r.prm:2: dropped SQLEXEC");
}

Test(parameters, a_password_is_printed_from_no_place)
{
    assert_tables(IMPORT_REPLICAT(
                      "USERID gg/sekret@db, PASSWORD \"sekret\" ENCRYPTKEY sekret\nUSERID a PASSWORD (se'kret\n"
                      "USERID a, PASSWORD\n sekret\nSETENV (PW = 'sekret')\nTARGETDB x, PASSWORD a;sekret\n"
                      "DBOPTIONS DECRYPTPASSWORD sekret\nASMPASSWORD sekret\nFETCHUSERID a, PASSWORD sekret\n" MAP_AB),
                  "a.b");
    assert_left_out(IMPORT_REPLICAT("sekret\n" MAP_AB), "r.prm:2: left out this parameter", "a.b");
    assert_left_out(IMPORT_REPLICAT("MAP a.b, TARGET a.b, sekret;"), "a clause that trailhub does not know", "");
    assert_malformed(IMPORT_REPLICAT("MAP a.b, TARGET a.b\nUSERID a, PASSWORD sekret;"), "r.prm:2: the MAP statement");
}

Test(parameters, a_malformed_statement_is_refused_at_its_line)
{
    assert_malformed(IMPORT_REPLICAT("MAP a.b, TARGET a.b"), "r.prm:2: expected a semicolon");
    assert_malformed(IMPORT_REPLICAT("MAP a.b, TARGET a.b, SQLEXEC (x)\n" MAP_AB),
                     "r.prm:2: the MAP statement does not");
    assert_malformed(IMPORT_REPLICAT("MAP a.*, TARGET a.*\nMAPEXCLUDE a.b;"), "r.prm:2: the MAP statement does not");
    assert_malformed(IMPORT_REPLICAT("MACRO #m PARAMS (#t) BEGIN\nMAP a.#t, TARGET a.#t_old;\nEND;\n#m (b)"),
                     "r.prm:3: a parameter of the macro is only a part of a word");
    assert_malformed(IMPORT_REPLICAT("MAP a.b.c.d;"), "at most three parts");
    assert_malformed(IMPORT_REPLICAT("MAP a.;"), "expected a name");
    assert_malformed(IMPORT_REPLICAT("MAP a.b,\n COLS ();"), "r.prm:3: expected the name of a column");
    assert_malformed(IMPORT_REPLICAT("MAP a.b, FILTER (a > 1;"), "closing parenthesis");
    assert_malformed(IMPORT_REPLICAT("MAP a.b, FILTER (a >);"), "expected a column, a constant or a function");
    assert_malformed(IMPORT_REPLICAT("MAP a.b, COLMAP (a);"), "COLUMN = EXPRESSION");
    assert_malformed(IMPORT_REPLICAT("REPERROR (1, LATER)"), "an action such as DISCARD");
    assert_malformed(IMPORT("r.prm", "REPLICAT a/b"), "expected a name");
    assert_malformed(IMPORT("r.prm", ""), "none of the files has an EXTRACT or a REPLICAT");
    assert_malformed(IMPORT("a", "REPLICAT r", "b", "replicat R"), "b:1: a:1 also has a Replicat called r");
}

Test(parameters, an_expression_has_a_limit_of_depth)
{
    const char *const pieces[] = {"(", "-", "NOT ", "a + ", "@STRUP ("};

    for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++) {
        g_autoptr(GString) text = g_string_new("REPLICAT r\nMAP a.b, FILTER (");

        for (int k = 0; k < 500; k++) {
            g_string_append_printf(text, "%s ", pieces[i]);
        }
        assert_malformed(IMPORT("r.prm", g_string_append(text, "a);")->str), "nested over 100 levels");
    }
}

Test(parameters, what_keeps_changes_back_leaves_out_the_tables_that_it_applies_to)
{
    assert_left_out(IMPORT_REPLICAT("INSERTALLRECORDS\n" MAP_AB "NOINSERTALLRECORDS\nMAP a.c, TARGET a.c;"),
                    "r.prm:2: left out a.b: INSERTALLRECORDS", "a.c");
    assert_left_out(IMPORT_REPLICAT("MAP a.*, TARGET a.*;\nMAP a.b, TARGET a.b, UPDATEDELETES;"), "UPDATEDELETES",
                    "a.*\na.b skip");
    assert_left_out(IMPORT_REPLICAT("MAP a.b, TARGET a.b, SQLEXEC (ID x, QUERY 'select\n 1', NOPARAMS);"),
                    "left out a.b: SQLEXEC", "");
    assert_left_out(IMPORT_REPLICAT(MAP_AB "CUSEREXIT x.so F"), "r.prm:3: left out a.b: CUSEREXIT", "");
    assert_left_out(IMPORT_REPLICAT("IGNORETRUNCATES\n" MAP_AB "GETTRUNCATES\nMAP a.c, TARGET a.c;"),
                    "r.prm:2: left out a.b: IGNORETRUNCATES", "a.c");
}

#define IMPORT_EXTRACT(text) IMPORT("e", "EXTRACT e\nUSERID repl@db, PASSWORD sekret\n" text "\nTABLE a.b;")

Test(parameters, only_goldengates_own_changes_may_be_excluded)
{
    assert_tables(IMPORT_EXTRACT("TRANLOGOPTIONS EXCLUDEUSER REPL, EXCLUDEUSER pdb.GGADMIN EXCLUDETAG 00"), "a.b");
    assert_left_out(IMPORT_EXTRACT("TRANLOGOPTIONS EXCLUDEUSER c##ogg EXCLUDEUSER logger"), "e:3: left out a.b", "");
    assert_left_out(IMPORT_EXTRACT("TRANLOGOPTIONS EXCLUDEUSERID 90"), "keeps the changes of a user", "");
    assert_left_out(IMPORT_EXTRACT("EXCLUDETAG 0935"), "keeps the changes of a user", "");
    assert_left_out(IMPORT_EXTRACT("TRANLOGOPTIONS INCLUDETAG 00"), "keeps the changes of a user", "");
}

Test(parameters, reperror_and_handlecollisions_become_the_spokes_policy)
{
    assert_spokes(IMPORT_REPLICAT("REPERROR (DEFAULT, DISCARD)\nREPERROR -1 ABEND\nreperror (1403, ignore)\n"
                                  "REPERROR (2291, EXCEPTION)\nREPERROR (20001, TRANSABORT, MAXRETRIES 3)\n" MAP_AB),
                  "r default=discard 02000=discard 23505=stop 23503=discard P0001=stop");
    assert_spokes(IMPORT_REPLICAT("REPERROR (1400, DISCARD)\nREPERROR RESET\nHANDLECOLLISIONS\n" MAP_AB),
                  "r 02000=overwrite 23505=overwrite");
    assert_noted(IMPORT_REPLICAT("REPERROR (60, DISCARD)\n" MAP_AB), "r.prm:2: dropped REPERROR for error 60");
}

Test(parameters, a_policy_for_some_tables_becomes_theirs)
{
    assert_tables(IMPORT_REPLICAT(MAP_AB "MAP a.c, TARGET a.c, REPERROR (1, DISCARD);\n"
                                         "HANDLECOLLISIONS\nMAP a.d, TARGET a.d;"),
                  "a.b\na.c 23505=discard\na.d 02000=overwrite 23505=overwrite");
    assert_tables(IMPORT_REPLICAT("HANDLECOLLISIONS\nMAP a.b, TARGET a.b, REPERROR (DEFAULT, DISCARD);\n"
                                  "MAP a.c, TARGET a.c, NOHANDLECOLLISIONS;"),
                  "a.b default=discard 02000=overwrite 23505=overwrite\na.c 02000=stop 23505=stop");
    assert_tables(IMPORT("x", "REPLICAT x\nMAP a.b, TARGET a.b, REPERROR (1, DISCARD);", "y", "REPLICAT y\n" MAP_AB),
                  "a.b 23505=stop");
}

Test(parameters, an_exceptions_table_is_dropped)
{
    assert_tables(IMPORT_REPLICAT(MAP_AB
                                  "MAP a.b, TARGET gg.errors, INSERTALLRECORDS, SQLEXEC (x), EXCEPTIONSONLY;\n"
                                  "MAP a.c, TARGET a.c, MAPEXCEPTION (TARGET gg.errors, COLMAP (e = @GETENV ('X')));"),
                  "a.b\na.c");
}

Test(parameters, parallelism_and_ddl_are_the_spokes)
{
    assert_spokes(IMPORT_REPLICAT("MAP_PARALLELISM 9\nMIN_APPLY_PARALLELISM 2\nMAX_APPLY_PARALLELISM 6"),
                  "r workers=6");
    assert_spokes(IMPORT_REPLICAT("DBOPTIONS INTEGRATEDPARAMS (parallelism 40)"), "r workers=16");
    assert_spokes(IMPORT_REPLICAT("MAP a.b, TARGET a.b, THREADRANGE (2-4, id);"), "r workers=3");
    assert_spokes(IMPORT_REPLICAT("DDL EXCLUDE ALL"), "r ddl=stop");
    assert_spokes(IMPORT_REPLICAT("DDL\n INCLUDE MAPPED\n EXCLUDE OBJTYPE TABLE\n"), "r");
}

Test(parameters, files_of_other_programs_are_dropped_whole)
{
    assert_noted(IMPORT("r", "REPLICAT r", "mgr.prm", "PORT 7809\nAUTOSTART EXTRACT *\nUSERID a, PASSWORD sekret"),
                 "mgr.prm:1: dropped this file: it is for the Manager");
    assert_noted(IMPORT("r", "REPLICAT r", "d", "DEFSFILE x\nTABLE a.b;"), "d:1: dropped this file: it is for DEFGEN");
    assert_left_out(IMPORT("r", "REPLICAT r", "m.inc", MAP_AB), "m.inc:1: left out this file", "");
    assert_spokes(IMPORT("r", "REPLICAT r", "e", "EXTRACT e\nRMTTASK REPLICAT, GROUP load", "l", "REPLICAT load"), "r");
}

Test(parameters, double_quotes_are_for_strings_only_in_older_files)
{
    assert_tables(
        IMPORT_REPLICAT("MAP a.b, TARGET a.b, WHERE (\"S\" = \"x\"), FILTER (@STREQ (t, \"y\") AND \"n\" > 1),"
                        "COLMAP (USEDEFAULTS, c = \"z\", name = \"Name\");"),
        "a.b where=(s = 'x' AND t::bpchar = 'y' AND n > 1) c:=('z') name:=(\"Name\")");
    assert_tables(IMPORT_REPLICAT("MAP a.b, TARGET a.b, COLMAP (USEDEFAULTS, c = \"Z z\", d = 'x');"),
                  "a.b c:=(\"Z z\") d:=('x')");
    assert_tables(IMPORT("GLOBALS", "USEANSISQLQUOTES", "r", "REPLICAT r\nMAP a.b, COLMAP (USEDEFAULTS, c = \"Z\");"),
                  "a.b c:=(z)");
}
