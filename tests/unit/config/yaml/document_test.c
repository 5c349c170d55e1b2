#include "tests/unit/config/support.h"

Test(document, reads_crlf_byte_order_marks_and_utf16)
{
    const char *text = "\xEF\xBB\xBFspokes:\r\n  eu:\r\n    dsn: dbname=café\r\n";
    const char *const encodings[] = {"UTF-8", "UTF-16LE", "UTF-16BE"};

    for (size_t i = 0; i < G_N_ELEMENTS(encodings); i++) {
        gsize length = 0;
        g_autofree char *bytes = g_convert(text, -1, encodings[i], "UTF-8", NULL, &length, NULL);
        g_autoptr(Config) config = try_load(bytes, (gssize)length, NULL);

        cr_assert_not_null(config);
        cr_assert_str_eq(spoke_at(config, 0)->dsn.text, "dbname=café");
        cr_assert_eq(spoke_at(config, 0)->dsn.line, 3);
    }
}

Test(document, names_the_line_that_is_not_utf8)
{
    assert_refused("hub:\n# caf\xE9 au lait\n", 2, "save the file as UTF-8");
}

Test(document, refuses_nul_characters)
{
    static const char raw[] = "hub:\n\0spokes:\n";

    cr_assert_null(try_load(raw, sizeof raw - 1, NULL));
    assert_refused("hub:\ndata_dir: \"a\\0b\"\n", 2, "NUL");
}

Test(document, refuses_a_second_document)
{
    assert_refused("---\nhub:\n---\nspokes:\n", 3, "second YAML document");
}

Test(document, refuses_a_repeated_key)
{
    assert_refused("hub:\nspokes:\n'hub':\n", 3, "hub is repeated; it is also on line 1");
    assert_refused("x-a: &a {}\nhub:\n  <<: *a\n  <<: *a\n", 4, "<<: [*first, *second]");
}

Test(document, merges_with_own_keys_first_and_then_earlier_maps)
{
    g_autoptr(Config) config = load("x-a: &a {dsn: a, load: none}\n"
                                    "x-b: &b {dsn: b, load: replace, vars: {v: 1}}\n"
                                    "spokes:\n"
                                    "  eu: &eu {<<: [*a, *b], dsn: own}\n"
                                    "  us: {<<: *eu}\n"
                                    "  za: *eu\n");

    for (unsigned i = 0; i < 3; i++) {
        cr_assert_str_eq(spoke_at(config, i)->dsn.text, "own");
        cr_assert_eq(spoke_at(config, i)->load, PB__LOAD_POLICY__NONE);
        cr_assert_eq(spoke_at(config, i)->vars->len, 1);
    }
    assert_refused("hub:\n  <<: text\n", 2, "only maps");
}

Test(document, refuses_cycles_and_unknown_aliases)
{
    assert_refused("x-a: &a [*a]\n", 1, "no anchor");
    assert_refused("hub: &a\n  <<: *a\n", 2, "no anchor");
}

Test(document, stops_an_alias_bomb)
{
    g_autoptr(GString) text = g_string_new("x-0: &a0 a\n");

    for (int i = 0; i < 60; i++) {
        g_string_append_printf(text, "x-%d: &a%d [*a%d, *a%d]\n", i + 1, i + 1, i, i);
    }
    assert_refused(text->str, 20, "more than 2000000 values");
}

Test(document, counts_long_text_each_time_that_it_is_aliased)
{
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "x-a: &a %01000000d\nx-b: [", 0);
    for (int i = 0; i < 200; i++) {
        g_string_append(text, "*a, ");
    }
    assert_refused(g_string_append(text, "]")->str, 2, "more than 2000000 values");
}

Test(document, limits_nesting)
{
    g_autofree char *brackets = g_strnfill(1000000, '[');

    assert_refused(brackets, 1, "nested more than 32 deep");
}

Test(document, refuses_text_that_yaml_reads_as_a_tag)
{
    assert_refused("x-a:\n  where: ! active\n", 2, "starts with !");
}

Test(document, names_the_key_whose_value_a_comma_ends)
{
    assert_refused("hub:\nx-a: {where: a IN (1, 2)}\n", 2, "put quotes around");
    assert_refused("x-a: {where: a IN (1, 2)}", 1, "the value of where, but the text at column 23");
    assert_refused("spokes: {eu: {vars: {countries: France, Germany }}}", 1, "a list is written [a, b]");
}

Test(document, says_how_to_fix_common_mistakes)
{
    assert_refused("hub:\n\tlisten: a:1\n", 2, "not tabs");
    assert_refused("hub:\n  listen: a:1\n\thttp: a:2\n", 3, "not tabs");
    assert_refused("x-a:\n  where: \"Zone\" = x\n", 2, "single quotes around all of it");
    assert_refused("x-a:\n  \"My Schema\".t: {}\n", 2, "single quotes around all of it");
    assert_refused("spokes:\n  eu: {dsn: password=${X}}\n", 2, "{dsn: \"password=${NAME}\"}");
    assert_refused("hub:\n  listen: [::1]:7809\n", 2, "quotes");
    assert_refused("hub:\ndata_dir: 'a\n\nspokes:\n", 2, "close the quote");
    assert_refused("hub:\ndata_dir:a\nspokes:\n", 2, "space after the colon");
    assert_refused("hub:\n  listen: a:1\n   http: a:2\n", 3, "indentation");
    assert_refused("hub:\n  listen: a:1\n http: a:2\n", 3, "line up the keys");
    assert_refused("hub:\n  listen:\u00a0a:1\n  http: a:2\n", 3, "line 2 has a no-break space");
    assert_refused("data_dir: \"C:\\Users\"\n", 1, "backslash");
}

Test(document, shows_no_part_of_a_misplaced_or_split_dsn)
{
    const char *const spokes[] = {
        "{eu: {dsn: password=a,sekret}}",
        "{eu: {dsn: password=a,vars}}",
        "{eu: {dsn: password=a,sekret: b}}",
        "{eu: {dsn: password=a,sekret: b,sekret: c}}",
        "{eu: {dsn: password=a,*sekret}}",
        "{eu: {dsn: password=a,!sekret b}}",
        "{eu: {dsn: postgresql://a,sekret/db}}",
        "{eu: {dsn:password=sekret}}",
        "{eu: {password=sekret}}",
        "{eu: {password:sekret}}",
        "{eu: {sekret==}}",
        "{eu: {dsn: password='a, sekret: b'}}",
        "{eu: {dsn: password='a\\', b: c, sekret: d'}}",
        "{eu: {dsn: password=a,sekret=b: c}}",
        "{eu: {dsn: postgresql://u:a,sekret: b@c}}",
        "{eu: {dsn: password=a,vars: {b: c},sekret: d}}",
        "{eu: {dsn: odbc:DSN=a;PWD=a,sekret: b}}",
        "{eu: {dsn: odbc:DSN=a;Password=a, sekret: b}}",
        "eu:\n  dsn: odbc:DSN=a;PWD={a\n  sekret}: b",
        "{eu: {dsn: {password: sekret}}}",
        "{eu: {dsn: 'password=sekret}}",
        "{eu: {load: password=sekret}}",
        "{eu: password=sekret}",
        "{postgresql://u:sekret@a/db: {}}",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(spokes); i++) {
        g_autofree char *text = g_strconcat("spokes: ", spokes[i], NULL);
        assert_refused(text, 1, "");
    }
}

Test(document, names_an_unknown_key_that_comes_after_a_dsn)
{
    assert_refused("spokes:\n  eu: {dsn: dbname=a, wokers: 4}", 2,
                   "unknown key wokers in eu\nhint: did you mean workers?");
    assert_refused("spokes:\n  eu: {dsn: dbname=a,colour: red}", 2, "unknown key colour in eu");
    assert_refused("spokes:\n  eu: {dsn: password=sekret, colour: red}", 2, "unknown key colour in eu");
    assert_refused("spokes:\n  eu: {dsn: password='sekret', load: none, colour: red}", 2, "unknown key colour in eu");
    assert_refused("spokes:\n  eu: {dsn: postgres://u:sekret@a/db, colour: red}", 2, "unknown key colour in eu");
    assert_refused("spokes:\n  eu:\n    dsn: password=sekret\n    colour: red", 4, "unknown key colour in eu");
}

Test(document, shows_the_first_word_of_a_key_that_looks_like_a_dsn)
{
    assert_refused("spokes:\n  eu: {workers=4}", 2, "unknown key workers=... in eu\nhint: write key: value");
    assert_refused("spokes:\n  eu:\n    dsn:password=sekret: a", 3, "unknown key dsn:... in eu");
    assert_refused("spokes:\n  postgres://u:sekret@a/db:", 2, "postgres:... is not a valid name for a spoke");
}

Test(document, gives_the_column_of_a_key_that_may_be_part_of_a_password)
{
    assert_refused("spokes:\n  eu: {dsn: password=a,sekret: b}", 2, "unknown key <text at column 24 ");
    assert_refused("spokes:\n  eu:\n    dsn: host=a password=\n    sekret: b", 4, "unknown key <text at column 5 ");
    assert_refused("spokes:\n  eu:\n    dsn: password='a\n    sekret: b'", 4, "unknown key <text at column 5 ");
    assert_refused("spokes:\n  eu:\n    dsn: postgres://u\n    sekret@a: 5432", 4, "unknown key <text at column 5 ");
    assert_refused("spokes:\n  eu:\n    dsn: password='a\n  sekret': b", 4, "<text at column 3 ");
}

Test(document, shows_a_quoted_table_name_whatever_it_contains)
{
    assert_refused("sources: {hq: {tables: {a.\"b@c=d\": {wehre: e}}}}", 1, "unknown key wehre in a.\"b@c=d\"");
}
