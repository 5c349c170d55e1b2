#include "base/suggest.h"

#include <criterion/criterion.h>
#include <glib.h>

static const char *nearest(const char *word)
{
    static const char *const names[] = {"where", "dsn", "country", "countries", "région", "public.customer"};
    return suggest_nearest(word, names, G_N_ELEMENTS(names));
}

Test(suggest, finds_a_word_with_a_missing_extra_or_wrong_letter)
{
    cr_assert_str_eq(nearest("were"), "where");
    cr_assert_str_eq(nearest("wheree"), "where");
    cr_assert_str_eq(nearest("region"), "région");
}

Test(suggest, counts_swapped_neighbours_as_one_edit)
{
    cr_assert_str_eq(nearest("dns"), "dsn");
}

Test(suggest, ignores_case)
{
    cr_assert_str_eq(nearest("RÉGION"), "région");
}

Test(suggest, prefers_the_nearer_of_two)
{
    cr_assert_str_eq(nearest("countrie"), "countries");
}

Test(suggest, offers_nothing_for_an_unrelated_word)
{
    cr_assert_null(nearest("url"));
    cr_assert_null(nearest("public.invoice"));
    cr_assert_null(nearest(""));
    cr_assert_null(nearest("\xff\xfe"));
    cr_assert_null(suggest_nearest("where", NULL, 0));
}
