#include "base/error.h"
#include "base/text.h"

#include <criterion/criterion.h>
#include <errno.h>

static void assert_printed(const char *text, size_t length, const char *expected)
{
    g_autofree char *printable = text_printable(text, length);

    cr_assert_str_eq(printable, expected);
}

Test(text, spells_out_control_characters)
{
    assert_printed("a\nb\r\t\033[m\x7f\xc2\x9b", 11, "a\\nb\\x0d\\x09\\x1b[m\\x7f\\x9b");
}

Test(text, keeps_valid_utf8_and_replaces_the_rest)
{
    assert_printed("Zürich", 7, "Zürich");
    assert_printed("Zürich", 2, "Z\uFFFD");
    assert_printed("a\xff\0z", 4, "a\uFFFD\uFFFDz");
}

Test(error, keeps_a_users_text_on_its_line)
{
    g_autoptr(GError) error = NULL;

    cr_assert_not(error_set(&error, ERROR_CONFLICT, "key %s", "1\nhint: no"));
    cr_assert_not(error_hint(&error, "resync %s", "a\nb"));
    cr_assert_not(error_prefix(&error, "%s: ", "t\n%s"));
    cr_assert_str_eq(error->message, "t\\n%s: key 1\\nhint: no\nhint: resync a\\nb");
    cr_assert(error_is(error, ERROR_CONFLICT) && !error_is(error, ERROR_RETRY));
}

Test(error, keeps_a_peers_hints_but_no_other_line)
{
    g_autoptr(GError) error = NULL;

    error_from_peer(&error, ERROR_RETRY, "a\nb\nhint: c\033\nhint: d");
    cr_assert_str_eq(error->message, "a\\nb\nhint: c\\x1b\nhint: d");
}

Test(error, names_the_cause_in_errno)
{
    g_autoptr(GError) error = NULL;

    errno = ENOSPC;
    error_from_errno(&error, "cannot write %s", "a\n");
    cr_assert_str_eq(error->message, "cannot write a\\n: No space left on device");
    cr_assert(error_is(error, ERROR_FULL));
}

Test(error, keeps_only_the_start_and_the_last_hints_of_a_peers_long_message)
{
    g_autoptr(GString) message = g_string_new("start");
    g_autoptr(GError) error = NULL;

    while (message->len < 4 << 20) {
        g_string_append(message, "\nhint: é");
    }
    error_from_peer(&error, ERROR_RETRY, g_string_append(message, "\nhint: end")->str);
    cr_assert(g_str_has_prefix(error->message, "start") && g_str_has_suffix(error->message, "\nhint: end"));
    cr_assert_lt(strlen(error->message), 33 << 10);
}

static void assert_without_values(const char *message, const char *expected)
{
    g_autofree char *text = error_without_values(message);

    cr_assert_str_eq(text, expected);
}

Test(error, without_values_keeps_what_has_none)
{
    assert_without_values("", "");
    assert_without_values("the slot is gone\nhint: reset (all of it)", "the slot is gone\nhint: reset (all of it)");
}

Test(error, without_values_drops_a_key_and_the_servers_words_but_not_its_code)
{
    assert_without_values("UPDATE of t matched no row (id = 4)\nhint: repair",
                          "UPDATE of t matched no row\nhint: repair");
    assert_without_values("INSERT of t failed (id = 4): SQLSTATE 23514: Failing row contains (4, x).\nhint: a\nhint: b",
                          "INSERT of t failed: SQLSTATE 23514\nhint: a\nhint: b");
    assert_without_values("load of t failed: SQLSTATE 22P02: bad input: \"x\" (y)", "load of t failed: SQLSTATE 22P02");
}

Test(error, without_values_is_not_misled_by_values)
{
    assert_without_values("no row (id = : SQLSTATE secret)", "no row");
    assert_without_values("failed (id = SQLSTATE x): SQLSTATE 23505: has : SQLSTATE 12345: too",
                          "failed: SQLSTATE 23505");
    assert_without_values("no row (id = a\nsecret)\nhint: repair", "no row\nhint: repair");
    assert_without_values("SQLSTATE 2", "");
}

Test(error, a_message_splits_into_what_it_says_and_its_hints)
{
    g_auto(GStrv) parts = error_split("a\nb\nhint: c\nhint: d");
    g_auto(GStrv) empty = error_split("");

    cr_assert(g_strv_equal((const char *const *)parts, (const char *const[]){"a\nb", "c", "d", NULL}));
    cr_assert(g_strv_equal((const char *const *)empty, (const char *const[]){"", NULL}));
}
