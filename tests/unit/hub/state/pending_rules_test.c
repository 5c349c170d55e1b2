#include "hub/state/pending_rules.h"

#include "base/files.h"

#include <criterion/criterion.h>

enum {
    OLD = 1,
    NEW = 3,
    NEWER = 5
};

static char *directory;
static PendingRules *pending;

static void start_hub(uint64_t spec)
{
    g_autofree char *path = g_build_filename(directory, "rules", "hq", NULL);

    g_clear_pointer(&pending, pending_rules_free);
    pending = pending_rules_open(path);
    pending_rules_set_spec(pending, spec);
}

static void set_up(void)
{
    directory = g_dir_make_tmp("trailhub-rules-XXXXXX", NULL);
    start_hub(OLD);
}

static void tear_down(void)
{
    pending_rules_free(pending);
    cr_assert(directory_remove(directory, NULL));
    g_free(directory);
}

TestSuite(pending_rules, .init = set_up, .fini = tear_down);

Test(pending_rules, a_new_hub_keeps_the_rules_in_force)
{
    pending_rules_take_cut(pending, 0, NEW);
    cr_assert(pending_rules_must_keep(pending, NEW));
    cr_assert_not(pending_rules_must_keep(pending, OLD));
}

Test(pending_rules, a_restart_with_the_same_file_keeps_them_and_one_with_an_edited_file_does_not)
{
    start_hub(OLD);
    cr_assert(pending_rules_must_keep(pending, NEW));
    start_hub(NEWER);
    pending_rules_take_cut(pending, 0, NEW);
    cr_assert_not(pending_rules_must_keep(pending, NEW));
}

Test(pending_rules, a_reload_is_pending_over_a_restart_until_it_is_in_force)
{
    pending_rules_set_spec(pending, NEW);
    start_hub(NEW);
    cr_assert_not(pending_rules_must_keep(pending, OLD));
    pending_rules_take_cut(pending, OLD, NEW);
    start_hub(NEW);
    cr_assert(pending_rules_must_keep(pending, NEWER));
}

Test(pending_rules, a_change_by_the_other_hub_ends_what_was_pending)
{
    pending_rules_set_spec(pending, NEW);
    pending_rules_take_cut(pending, OLD, NEWER);
    cr_assert(pending_rules_must_keep(pending, NEWER));
}

Test(pending_rules, the_late_cut_of_an_earlier_reload_does_not)
{
    pending_rules_set_spec(pending, NEW);
    pending_rules_set_spec(pending, OLD);
    pending_rules_take_cut(pending, 0, OLD);
    pending_rules_take_cut(pending, OLD, NEW);
    cr_assert_not(pending_rules_must_keep(pending, NEW));
}
