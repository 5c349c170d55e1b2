#include "postgres/client/dsn.h"

#include "tests/unit/proto/notation.h"

static Dsn *resolve(const char *text, GError **error)
{
    return dsn_resolve(&(Config){.path = "f.yaml"}, &(ConfigDsn){(char *)text, 7}, error);
}

static void assert_refused(const char *text)
{
    GError *error = NULL;
    g_autoptr(Dsn) dsn = resolve(text, &error);

    cr_assert_null(dsn, "accepted: %s", text);
    cr_assert_null(strstr(error->message, "sekret"), "%s", error->message);
    assert_error(&error, ERROR_CONFIG, "f.yaml:7: ");
}

Test(dsn, is_expanded_and_known_by_its_place)
{
    g_setenv("V", "sek@ret/", TRUE);
    g_autoptr(Dsn) dsn = resolve("postgresql://u:${V}@a:5432/db", NULL);

    assert_text(dsn->text, "postgresql://u:sek%40ret%2F@a:5432/db");
    assert_text(dsn->place, "f.yaml:7");
}

Test(dsn, is_not_echoed_when_malformed)
{
    assert_refused("password=my sekret");
    assert_refused("password='sekret");
    assert_refused("sekret=1");
    assert_refused("postgresql://u:sekret%zz@a/db");
    assert_refused("postgresql://u:sekret@[::1/db");
}

Test(dsn, is_refused_if_a_password_would_pass_for_a_host_port_or_database)
{
    assert_refused("postgresql://u:a@sekret@a/db");
    assert_refused("postgresql://u:sekret/x@a/db");
    assert_refused("postgresql://u:12/sekret@a/db");
}

Test(dsn, is_refused_if_the_stray_part_of_a_password_begins_with_an_at_sign)
{
    assert_refused("postgresql://u:sekret@@a/db");
}

Test(dsn, is_refused_if_the_stray_part_of_a_password_holds_an_escape)
{
    assert_refused("postgresql://u:a@sekret%21@a/db");
}

Test(dsn, is_refused_if_another_value_has_swallowed_the_password)
{
    assert_refused("user= password=sekret");
    assert_refused("dbname=shop;password=sekret");
}
