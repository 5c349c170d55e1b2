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
