#include "postgres/definition/locale.h"

#include <criterion/criterion.h>

static Pb__Locale with_libraries(char *libc, char *icu)
{
    Pb__Locale locale = PB__LOCALE__INIT;

    locale.libc = libc;
    locale.icu = icu;
    return locale;
}

Test(locale, libraries_of_other_versions_differ_each_by_itself)
{
    const Pb__Locale source = with_libraries("2.36", "153.120");
    const Pb__Locale newer_libc = with_libraries("2.41", "153.120");
    const Pb__Locale newer_icu = with_libraries("2.36", "153.128");

    cr_assert_eq(locale_differences(&source, &source), 0);
    cr_assert_eq(locale_differences(&source, &newer_libc), USES_LIBC);
    cr_assert_eq(locale_differences(&source, &newer_icu), USES_ICU);
    cr_assert_not_null(strstr(locale_obstacle(USES_ICU), "ICU"));
}

Test(locale, an_unknown_version_is_no_difference)
{
    const Pb__Locale known = with_libraries("2.36", "153.120");
    const Pb__Locale unknown = with_libraries("", "");

    cr_assert_eq(locale_differences(&known, &unknown), 0);
}
