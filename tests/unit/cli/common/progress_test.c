#include "cli/common/progress.h"

#include "base/text.h"

#include "tests/unit/proto/notation.h"

static void assert_formatted(char *taken, const char *expected)
{
    g_autofree char *text = taken;

    assert_text(text, expected);
}

Test(progress, shows_the_share_the_rate_and_the_time_left)
{
    assert_formatted(progress_format(1200000, 4800000, 310000),
                     "[#####---------------] 25%  1.2M of 4.8M rows  310k rows/s  12 s left");
}

Test(progress, guesses_no_time_without_a_rate)
{
    assert_formatted(progress_format(0, 0, 0), "[--------------------] 0%  0 of 0 rows  0 rows/s  ? left");
}

Test(progress, stops_at_full_when_the_estimate_was_low)
{
    assert_formatted(progress_format(300, 100, 50),
                     "[####################] 100%  300 of 100 rows  50 rows/s  0.0 s left");
}

Test(progress, picks_a_unit_that_suits_the_duration)
{
    assert_formatted(text_duration(0.3), "0.3 s");
    assert_formatted(text_duration(119), "119 s");
    assert_formatted(text_duration(120), "2 min");
    assert_formatted(text_duration(9000), "2.5 h");
}
