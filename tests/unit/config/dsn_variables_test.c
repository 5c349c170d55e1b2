#include "tests/unit/config/support.h"

static char *expand(const char *text, const char *value, GError **error)
{
    g_setenv("V", value, TRUE);
    g_unsetenv("UNSET");
    return config_expand_dsn(&(Config){.path = "f.yaml"}, &(ConfigDsn){(char *)text, 7}, error);
}

static void assert_expands(const char *text, const char *value, const char *expected)
{
    g_autofree char *expanded = expand(text, value, NULL);

    cr_assert_str_eq(expanded, expected);
}

static void assert_fails(const char *text, const char *expected)
{
    g_autoptr(GError) error = NULL;

    cr_assert_null(expand(text, "", &error));
    cr_assert(error_is(error, ERROR_CONFIG));
    cr_assert(g_str_has_prefix(error->message, "f.yaml:7: "));
    cr_assert_not_null(strstr(error->message, expected), "%s", error->message);
    cr_assert_null(strstr(error->message, "sekret"));
}

Test(dsn, quotes_a_value_for_its_place)
{
    assert_expands("password=${V} host=a", "a b'\\", "password='a b\\'\\\\' host=a");
    assert_expands("password = '${V}' host=a", "a b'\\", "password = 'a b\\'\\\\' host=a");
    assert_expands("password=x${V}", "a b'\\", "password=xa\\ b\\'\\\\");
    assert_expands("password=${V}'x\\ y", "a", "password='a\\'x\\ y'");
    assert_expands("user='it\\'s' password=${V}", " ", "user='it\\'s' password=' '");
}

Test(dsn, keeps_an_empty_value_from_consuming_the_next_keyword)
{
    assert_expands("password=${V} host=a", "", "password='' host=a");
}

Test(dsn, percent_encodes_inside_a_uri)
{
    assert_expands("postgresql://u:${V}@a/db?password=${V}", "@/% é",
                   "postgresql://u:%40%2F%25%20%C3%A9@a/db?password=%40%2F%25%20%C3%A9");
    assert_expands("postgres://u:a?${V}@a", "@", "postgres://u:a?%40@a");
}

Test(dsn, puts_in_whole_settings_as_they_are)
{
    assert_expands("${V}", "host=a password='b c'", "host=a password='b c'");
    assert_expands("${V}", "postgresql://u:%40@a/db", "postgresql://u:%40@a/db");
    assert_expands("user=u ${V} port=1", "host=a dbname=b", "user=u host=a dbname=b port=1");
    assert_expands("postgres://a/db?${V}&${V}", "port=1", "postgres://a/db?port=1&port=1");
}

Test(dsn, gives_an_odbc_value_braces_only_if_it_needs_them)
{
    assert_expands("odbc:DSN=a;PWD=${V};UID=u", "p'\\$", "odbc:DSN=a;PWD=p'\\$;UID=u");
    assert_expands("odbc:DSN=a;PWD=${V};UID=u", "", "odbc:DSN=a;PWD=;UID=u");
    assert_expands("odbc:DSN=a;PWD=${V};UID=u", "{a};b=} c", "odbc:DSN=a;PWD={{a}};b=}} c};UID=u");
    assert_expands("ODBC:Driver={a;b=}}};PWD= x}${V}y", ";", "ODBC:Driver={a;b=}}};PWD= {x}};y}");
    assert_expands("odbc:DSN=a;PWD={${V}};UID=${V}", "};", "odbc:DSN=a;PWD={}};};UID={}};}");
    assert_expands("odbc:DSN=a\\${V}", "b", "odbc:DSN=a\\b");
}

Test(dsn, leaves_the_spaces_after_an_odbc_value_out_of_its_braces)
{
    assert_expands("odbc:DSN=a;PWD=${V}\n", "cGFzcw==", "odbc:DSN=a;PWD={cGFzcw==}");
    assert_expands("odbc:PWD=${V} ;DSN=a", " b ", "odbc:PWD={ b };DSN=a");
    assert_expands("odbc:PWD=${V} c ;DSN=a", "b;", "odbc:PWD={b; c};DSN=a");
}

Test(dsn, puts_in_whole_odbc_settings_and_paths_as_they_are)
{
    assert_expands("${V}", "odbc:DSN=a;PWD={b;c}", "odbc:DSN=a;PWD={b;c}");
    assert_expands("odbc:Driver={a};${V};UID=u", "Server=b;Port=1", "odbc:Driver={a};Server=b;Port=1;UID=u");
    assert_expands("sqlite:a=${V}/till.db", "it's; \\here", "sqlite:a=it's; \\here/till.db");
}

Test(dsn, has_the_kind_of_its_prefix_even_if_a_later_variable_is_missing)
{
    g_setenv("V", "sqlite:till.db", TRUE);
    g_unsetenv("UNSET");
    cr_assert_eq(config_dsn_kind("${V}"), DSN_SQLITE);
    cr_assert_eq(config_dsn_kind(" SQLite:${UNSET}"), DSN_SQLITE);
    cr_assert_eq(config_dsn_kind("odbc:PWD=${UNSET}"), DSN_ODBC);
    cr_assert_eq(config_dsn_kind("dbname=sqlite:"), DSN_POSTGRES);
    cr_assert_eq(config_dsn_kind("${UNSET}"), DSN_POSTGRES);
    cr_assert_eq(config_dsn_kind(NULL), DSN_POSTGRES);
}

Test(dsn, expands_neither_an_escaped_variable_nor_one_within_a_value)
{
    assert_expands("password=$${V}$$a$", "", "password=${V}$$a$");
    assert_expands("${V}", "password=${V}", "password=${V}");
}

Test(dsn, names_only_the_variable_that_is_unset)
{
    assert_fails("user=sekret password=${UNSET}", "UNSET");
}

Test(dsn, refuses_a_malformed_variable)
{
    assert_fails("password=${sekret", "$${");
    assert_fails("password=${V:-sekret}", "$${");
    assert_fails("user=sekret\\${V}", "backslash");
}

Test(dsn, refuses_a_missing_or_empty_dsn)
{
    assert_fails(NULL, "no dsn");
    assert_fails("${V}", "empty");
}

Test(dsn, stays_unexpanded_in_the_loaded_file)
{
    g_autoptr(Config) config = load("spokes:\n  eu:\n    dsn: >\n      postgres://${UNSET}/db\n  us:\n");

    cr_assert_str_eq(spoke_at(config, 0)->dsn.text, "postgres://${UNSET}/db");
    cr_assert_null(spoke_at(config, 1)->dsn.text);
    cr_assert_eq(spoke_at(config, 1)->dsn.line, 5);
}

Test(dsn, quotes_nothing_in_other_text)
{
    g_setenv("V", "a b'\\", TRUE);
    g_autofree char *expanded = config_expand_variables("x=${V} \\${V}$${V}", "the text", NULL);

    cr_assert_str_eq(expanded, "x=a b'\\ \\a b'\\${V}");
}
