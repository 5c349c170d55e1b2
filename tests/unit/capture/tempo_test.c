#include "capture/tempo.h"

#include <criterion/criterion.h>

static int64_t gather_us(Tempo *tempo, int64_t commits, int64_t elapsed_us)
{
    tempo->commits = commits;
    tempo_update(tempo, tempo->since_us + elapsed_us);
    return tempo->gather_us;
}

Test(tempo, grows_with_the_rate_up_to_a_limit_and_is_gone_after_a_lull)
{
    Tempo tempo = {0};

    cr_assert_eq(gather_us(&tempo, 100, 100000), 100);
    cr_assert_eq(gather_us(&tempo, 400, 100000), 6400);
    cr_assert_eq(gather_us(&tempo, 1, 1000), 6400);
    cr_assert_eq(gather_us(&tempo, 100000, 100000), TEMPO_LONGEST_US);
    cr_assert_eq(gather_us(&tempo, 1, 1000000), 0);
}
