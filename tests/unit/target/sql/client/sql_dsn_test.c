#include "target/sql/client/odbc_string.h"
#include "target/sql/client/sql_dsn.h"

#include <criterion/criterion.h>

static SqlDsn *resolve(const char *text, GError **error)
{
    return sql_dsn_resolve(&(Config){.path = "f.yaml", .directory = "/etc/trailhub"}, &(ConfigDsn){(char *)text, 7},
                           error);
}

static void assert_path(const char *text, const char *expected)
{
    g_autoptr(SqlDsn) dsn = resolve(text, NULL);

    cr_assert_not_null(dsn, "%s", text);
    cr_assert_eq(dsn->client, CLIENT_SQLITE);
    cr_assert_str_eq(dsn->text, expected);
}

static void assert_refused(const char *text, const char *expected)
{
    g_autoptr(GError) error = NULL;

    cr_assert_null(resolve(text, &error), "%s", text);
    cr_assert(error_is(error, ERROR_CONFIG));
    cr_assert(g_str_has_prefix(error->message, "f.yaml:7: "));
    cr_assert_not_null(strstr(error->message, expected), "%s", error->message);
    cr_assert_not_null(strstr(error->message, HINT_LEAD));
    cr_assert_null(strstr(error->message, "sekret"));
}

Test(sql_dsn, a_relative_path_starts_at_the_configuration)
{
    assert_path("sqlite:till.db", "/etc/trailhub/till.db");
    assert_path("sqlite:../my till.db", "/etc/my till.db");
    assert_path("sqlite:/srv/till.db", "/srv/till.db");
    assert_path(" SQLite: ./till.db \r\n", "/etc/trailhub/till.db");
}

Test(sql_dsn, refuses_what_other_programs_do_not_take_for_a_path)
{
    assert_refused("sqlite:", "no path");
    assert_refused("sqlite:  ", "no path");
    assert_refused("sqlite::memory:", "in memory");
    assert_refused("sqlite:memory:", "in memory");
    assert_refused("sqlite://till.db", "not a URI");
    assert_refused("sqlite:///srv/till.db", "not a URI");
    assert_refused("sqlite:file:till.db", "not a URI");
    assert_refused("sqlite:till.db?mode=rwc", "options");
    assert_refused("sqlite:~/till.db", "not expanded");
    assert_refused("sqlite:/srv/", "no file name");
    assert_refused("sqlite:\"my till.db\"", "quotes");
}

Test(sql_dsn, refuses_a_connection_string_without_showing_it)
{
    g_autofree char *filler = g_strnfill(900, 'x');
    g_autofree char *too_long = g_strconcat("odbc:DSN=a;PWD=sekret", filler, NULL);

    assert_refused("odbc:", "neither Driver nor DSN");
    assert_refused("odbc:Server=a;PWD=sekret", "neither Driver nor DSN");
    assert_refused("odbc:ORCL", "not an ODBC connection string");
    assert_refused("odbc://u:sekret@host/db?a=b", "not an ODBC connection string");
    assert_refused("odbc:DSN=a;PWD=a;sekret", "not an ODBC connection string");
    assert_refused("odbc:DSN=a;PWD={sekret", "not an ODBC connection string");
    assert_refused("odbc:DSN=a;PWD={a}sekret}", "not an ODBC connection string");
    assert_refused("odbc:Driver=a,Pass=sekret", "not an ODBC connection string");
    assert_refused("odbc:DSN=a;UID=u PWD=sekret", "not an ODBC connection string");
    assert_refused("odbc:Driver=a,Password = sekret", "not an ODBC connection string");
    assert_refused(too_long, "longer than 900 bytes");
}

Test(odbc_string, drops_spaces_and_keeps_braces)
{
    g_autoptr(OdbcString) string = odbc_string_parse(" Driver = {A B} ;;\n Server= db ;PWD={ a;}}b=}", NULL);
    g_autofree char *text = odbc_string_format(string);

    cr_assert_str_eq(odbc_string_value(string, "driver"), "A B");
    cr_assert_str_eq(odbc_string_value(string, "pwd"), " a;}b=");
    cr_assert(g_str_has_suffix(text, ";Driver={A B};Server=db;PWD={ a;}}b=};"), "%s", text);
}

Test(odbc_string, overrides_the_options_that_exactness_needs_but_not_the_timeout)
{
    g_autoptr(OdbcString) given =
        odbc_string_parse("DSN=a;charset=latin1;Option=4194304;OPTIONS=1;Auto_Reconnect=1;conn_timeout=3", NULL);
    g_autofree char *text = odbc_string_format(given);
    g_autoptr(OdbcString) sent = odbc_string_parse(text, NULL);

    cr_assert_str_eq(odbc_string_value(sent, "CHARSET"), "utf8mb4");
    cr_assert_str_eq(odbc_string_value(sent, "OPTION"), "2");
    cr_assert_str_eq(odbc_string_value(sent, "AUTO_RECONNECT"), "0");
    cr_assert(g_str_has_suffix(text, ";DSN=a;conn_timeout=3;"), "%s", text);
    cr_assert_null(strstr(text, "CONN_TIMEOUT"));
}

Test(odbc_string, hides_each_password_in_a_message)
{
    g_autoptr(OdbcString) string = odbc_string_parse("DSN=a;UID=me;Password={x}};y};TlsKeyPwd=zz;PWD=", NULL);
    g_autofree char *hidden = odbc_string_hide_secrets(string, "me: x};y or {x}};y} or zz");

    cr_assert_str_eq(hidden, "me: *** or *** or ***");
}
