#include "import/text/expand.h"

#include "tests/unit/import/support.h"

Test(expand, a_macro_takes_parameters_and_may_call_another)
{
    assert_tables(IMPORT_REPLICAT("MACRO #from PARAMS (#t) BEGIN shop.#t END;\n"
                                  "macro #Map\nparams (#t, #list)\nbegin\n"
                                  "  MAP #from(#T), TARGET site.#t, FILTER (@VALONEOF (n, #list));\nend;\n"
                                  "#map (a, {1, 2})\n#MAP (b,\n @COMPUTE (1 + 2));"),
                  "shop.a where=(n IN (1, 2)) target=site.a\nshop.b where=(n IN (3)) target=site.b");
}

Test(expand, a_macro_may_be_a_clause_or_have_no_parentheses)
{
    assert_tables(IMPORT_REPLICAT("MACRO #keys BEGIN KEYCOLS (id) END;\nMACRO #s\nBEGIN\nshop\nEND;\n"
                                  "MAP #s.a, TARGET #s().end, #keys ();"),
                  "shop.a target=shop.end key=id");
}

Test(expand, a_parameter_alone_in_quotes_is_replaced)
{
    assert_tables(
        IMPORT_REPLICAT("MACRO #m PARAMS (#s) BEGIN MAP a.b, TARGET a.b, WHERE (s = '#s' OR s = 'x#s'); END;\n"
                        "#m (B-1)"),
        "a.b where=(s IN ('B-1', 'x#s'))");
}

Test(expand, macrochar_frees_the_hash_sign_for_names)
{
    assert_tables(IMPORT_REPLICAT("MACROCHAR $\nMACRO $m PARAMS ($t) BEGIN MAP a.$t, TARGET a.*; END;\n$m (#b$1)"),
                  "a.#b$1");
}

Test(expand, a_faulty_macro_is_refused_at_its_line)
{
    assert_malformed(IMPORT_REPLICAT("#sekret ()"), "r.prm:2: the macro that is called here is not defined");
    assert_malformed(IMPORT_REPLICAT("MACRO #m BEGIN USERID a, PASSWORD sekret"), "r.prm:2: the macro has no END");
    assert_malformed(IMPORT_REPLICAT("MACRO #m sekret END;"), "has no BEGIN");
    assert_malformed(IMPORT_REPLICAT("MACRO #m PARAMS (#a) BEGIN END;\n#m (a, sekret)"), "r.prm:3: the macro has 1");
    assert_malformed(IMPORT_REPLICAT("MACRO #m PARAMS (#a) BEGIN END;\n#m (sekret"), "no closing parenthesis");
    assert_malformed(IMPORT_REPLICAT("MACRO #m BEGIN #m () END;\n#m ()"), "nested over 32 deep");
}

Test(expand, macros_that_multiply_reach_a_limit)
{
    g_autoptr(GString) text = g_string_new("REPLICAT r\nMACRO #m PARAMS (#a) BEGIN ");

    for (int i = 0; i < 3000; i++) {
        g_string_append(text, "#a ");
    }
    g_string_append(text, "END;\n#m (#m (");
    for (int i = 0; i < 3000; i++) {
        g_string_append(text, "x ");
    }
    assert_malformed(IMPORT("r.prm", g_string_append(text, "))")->str), "words");
}

Test(expand, an_included_file_is_found_from_the_file_the_home_or_dirprm)
{
    assert_tables(IMPORT("gg/dirprm/r.prm",
                         "REPLICAT r\nINCLUDE a.inc\nobey ./dirmac/b.oby\nINCLUDE \"/u01/gg/dirprm/c d.inc\";\n"
                         "INCLUDE .\\dirprm\\all.inc\n",
                         "+gg/dirprm/a.inc", "MAP s.a, TARGET s.a;", "+gg/dirmac/b.oby", "MAP s.b, TARGET s.b;",
                         "+gg/dirprm/c d.inc", "MAP s.c, TARGET s.c;", "gg/dirprm/all.inc", "MAP s.d, TARGET s.d;"),
                  "s.a\ns.b\ns.c\ns.d");
    assert_noted(IMPORT("r.prm", "REPLICAT r\nINCLUDE a.inc", "+dirprm/a.inc", "\nUSERID a, PASSWORD sekret"),
                 "dirprm/a.inc:2: dropped USERID");
}

Test(expand, a_missing_or_circular_include_is_refused)
{
    assert_malformed(IMPORT_REPLICAT("INCLUDE gone.inc"), "r.prm:2: cannot find the included file gone.inc");
    assert_malformed(IMPORT("r.prm", "REPLICAT r\nINCLUDE a", "+a", "OBEY ./r.prm"), "a:1: r.prm includes itself");
}
