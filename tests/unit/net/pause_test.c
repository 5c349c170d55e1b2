#include "base/files.h"
#include "net/pause.h"

#include <criterion/criterion.h>

static void assert_pause(Pause found, bool is_paused, int64_t version)
{
    cr_assert_eq(found.is_paused, is_paused);
    cr_assert_eq(found.version, version);
}

Test(pause, an_agent_obeys_a_single_hub_always_and_one_of_two_only_if_it_knows_more)
{
    cr_assert(pause_overrides((Pause){false, PAUSE_UNVERSIONED}, (Pause){true, 9}));
    cr_assert(pause_overrides((Pause){false, 10}, (Pause){true, 9}));
    cr_assert_not(pause_overrides((Pause){false, PAUSE_FIRST_VERSION}, (Pause){true, 9}));
    cr_assert_not(pause_overrides((Pause){false, 9}, (Pause){true, 9}));
    cr_assert(pause_overrides((Pause){true, 9}, (Pause){false, 9}));
}

Test(pause, the_files_give_the_last_command_also_if_a_crash_has_left_both)
{
    g_autofree char *directory = g_dir_make_tmp("trailhub-pause-XXXXXX", NULL);
    g_autofree char *paused = g_build_filename(directory, "paused", NULL);
    g_autofree char *resumed = g_build_filename(directory, "resumed", NULL);

    assert_pause(pause_read(paused, resumed), false, PAUSE_FIRST_VERSION);
    cr_assert(pause_write(paused, resumed, (Pause){true, PAUSE_UNVERSIONED}, NULL));
    assert_pause(pause_read(paused, resumed), true, PAUSE_FIRST_VERSION);
    cr_assert(pause_write(paused, resumed, (Pause){false, 7}, NULL));
    cr_assert(file_replace(paused, "6\n", 2, NULL));
    assert_pause(pause_read(paused, resumed), false, 7);
    cr_assert(file_replace(paused, "8\n", 2, NULL));
    assert_pause(pause_read(paused, resumed), true, 8);
    cr_assert(directory_remove(directory, NULL));
}
