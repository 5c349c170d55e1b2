#include "routing/value/datetime.h"
#include "tests/unit/routing/rule_fixture.h"

#include <criterion/criterion.h>

static int64_t day_number(const char *text)
{
    const Datum date = datetime_parse_date(text, (uint32_t)strlen(text));

    cr_assert_eq(date.state, DATUM_PRESENT, "%s", text);
    return date.integer;
}

Test(datetime, counts_days_as_postgres_does)
{
    cr_assert_eq(day_number("2000-01-01"), 0);
    cr_assert_eq(day_number("2000-03-01"), 60);
    cr_assert_eq(day_number("1900-03-01") - day_number("1900-02-28"), 1);
    cr_assert_eq(day_number("0001-01-01") - day_number("0001-12-31 BC"), 1);
    cr_assert_eq(day_number("4714-11-24 BC"), -2451545);
    cr_assert_eq(day_number("5874897-12-31"), 2145031948);
}

Test(datetime, compares_a_date_with_a_timestamp_at_its_midnight)
{
    assert_truth("day < stamp AND day = stamp::date AND day = date(instant) AND stamp = instant",
                 "day=0044-03-15^BC stamp=0044-03-15^00:00:00.5^BC instant=0044-03-15^00:00:00.5+00^BC", "true");
    assert_truth("stamp = date '2030-01-01' AND stamp < '2030-01-01 00:00:00.000001'", "stamp=2030-01-01^00:00:00",
                 "true");
}

Test(datetime, puts_a_date_beyond_all_timestamps_below_infinity)
{
    assert_truth("day > stamp AND day < instant",
                 "day=300000-01-01 stamp=294276-12-31^23:59:59.999999 instant=infinity", "true");
    assert_truth("day::timestamp IS NULL", "day=300000-01-01", "fails");
    assert_truth("day = stamp", "day=-infinity stamp=-infinity", "true");
}

Test(datetime, does_not_guess_at_other_styles)
{
    assert_truth("day IS NULL", "day=01/02/2030", "fails");
    assert_truth("stamp IS NULL", "stamp=2030-01-01", "fails");
    assert_truth("instant IS NULL", "instant=2030-01-01^00:00:00+02", "fails");
}

Test(datetime, refuses_values_that_change_with_the_time)
{
    assert_rule_refused("stamp > 'NOW'", "", "\"NOW\" cannot be used in a rule, because its value changes");
    assert_rule_refused("day = ANY(spoke.days)", "days=[2030-01-01]; days=[today]", "spoke s1");
    assert_rule_refused("stamp > timestamp 'tomorrow 12:00'", "",
                        "cannot be used in a rule, because its value changes");
    assert_truth("zone = 'now'", "zone=now", "true");
}
