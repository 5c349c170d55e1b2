#include "base/error.h"
#include "base/sqlstate.h"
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

Test(error, the_public_message_keeps_all_that_was_not_added_as_values)
{
    g_autoptr(GError) error = NULL;

    error_set(&error, ERROR_RETRY, "connection to \"localhost\" (127.0.0.1) failed: SQLSTATE 28000: no role");
    error_prefix(&error, "load of \"a (b\" failed: ");
    error_hint(&error, "reset (all of it)");
    cr_assert_str_eq(error_public(error), error->message);
}

Test(error, values_stay_out_of_the_public_message_however_the_error_is_passed_on)
{
    g_autoptr(GError) first = NULL;
    g_autoptr(GError) copy = NULL;
    g_autoptr(GError) error = NULL;

    sqlstate_fail_quoting("23514", ERROR_CONFLICT, "Failing row contains (4, x\nhint: y).", &first);
    sqlstate_label_failure("INSERT of \"a (b\"", " (id = 4)", &first);
    error_hint(&first, "fix it");
    error_copy(&copy, first);
    error_adopt(&error, ERROR_RETRY, &copy);
    error_prefix(&error, "retry: ");
    cr_assert(error_is(error, ERROR_RETRY));
    cr_assert_str_eq(error->message, "retry: INSERT of \"a (b\" failed (id = 4): SQLSTATE 23514: Failing row contains "
                                     "(4, x\\nhint: y).\nhint: fix it");
    cr_assert_str_eq(error_public(error), "retry: INSERT of \"a (b\" failed: SQLSTATE 23514\nhint: fix it");
    cr_assert_not(error_append_values(NULL, "nobody asks"));
}

Test(error, a_message_splits_into_what_it_says_and_its_hints)
{
    g_auto(GStrv) parts = error_split("a\nb\nhint: c\nhint: d");
    g_auto(GStrv) empty = error_split("");

    cr_assert(g_strv_equal((const char *const *)parts, (const char *const[]){"a\nb", "c", "d", NULL}));
    cr_assert(g_strv_equal((const char *const *)empty, (const char *const[]){"", NULL}));
}
