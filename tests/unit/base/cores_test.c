#include "base/cores.h"

#include <criterion/criterion.h>

Test(cores, give_turns_only_while_one_is_reserved_and_always_at_least_one)
{
    g_autoptr(Latch) latch = latch_new();
    bool has_turn = true;

    /* With that, a call that would wait fails instead. */
    latch_cancel(latch);
    for (unsigned count = 1; count <= 3; count++) {
        Cores *cores = cores_new(count);
        cr_assert(cores_await_turn(cores, latch, &has_turn, NULL) && !has_turn);
        cores_reserve(cores);
        for (unsigned turn = 0; turn < MAX(count - 1, 1); turn++) {
            cr_assert(cores_await_turn(cores, latch, &has_turn, NULL) && has_turn);
        }
        cr_assert_not(cores_await_turn(cores, latch, &has_turn, NULL));
        cores_end_turn(cores);
        cr_assert(cores_await_turn(cores, latch, &has_turn, NULL) && has_turn);
        cores_release(cores);
        cr_assert(cores_await_turn(cores, latch, &has_turn, NULL) && !has_turn);
        cores_free(cores);
    }
}
