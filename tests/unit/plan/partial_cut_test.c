#include "plan/partial_cut.h"
#include "tests/unit/proto/notation.h"

/* Each letter is a table, whose OID is that of the small letter. A capital is a later version of it. */
static Pb__Cut *cut_of(const char *letters)
{
    Pb__Cut *cut = MESSAGE_NEW(cut);

    cut->plan = MESSAGE_NEW(plan);
    add_spoke(cut, "north", "n");
    for (const char *letter = letters; *letter != '\0'; letter++) {
        add_table(cut, (char[]){*letter, '\0'}, "")->oid = (uint32_t)g_ascii_tolower(*letter);
    }
    return cut;
}

static Pb__Cut *partial_cut_between(const char *from, const char *to)
{
    g_autoptr(Pb__Cut) before = cut_of(from);
    g_autoptr(Pb__Cut) after = cut_of(to);

    after->edit = plan_edit_between(before->plan, after->plan);
    return cut_copy_changes(after);
}

static const char *letters_of(const Pb__Cut *cut)
{
    GString *letters = g_string_new(NULL);

    for (size_t i = 0; i < cut->plan->n_tables; i++) {
        g_string_append(letters, cut->plan->tables[i]->label);
    }
    return lasting(letters);
}

Test(partial_cut, has_only_the_tables_that_are_new_or_changed_or_have_moved)
{
    static const char *const cases[][3] = {
        {"abcd", "abcd", ""}, {"abcd", "aBcd", "B"}, {"abcd", "abxcd", "x"},
        {"abcd", "acd", ""},  {"abcd", "dabc", "d"}, {"abcd", "bcda", "a"},
        {"", "ab", "ab"},     {"ab", "", ""},        {"abcd", "xCy", "xCy"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Pb__Cut) partial = partial_cut_between(cases[i][0], cases[i][1]);

        assert_text(letters_of(partial), cases[i][2]);
        cr_assert(partial->plan->n_spokes == 0);
    }
}

static char *random_letters(GRand *random)
{
    GString *letters = g_string_new(NULL);

    for (int i = 0; i < 10; i++) {
        if (g_rand_int_range(random, 0, 4) > 0) {
            const gssize place =
                g_rand_int_range(random, 0, 5) > 0 ? -1 : g_rand_int_range(random, 0, (int)letters->len + 1);
            g_string_insert_c(letters, place, (char)((g_rand_boolean(random) ? 'a' : 'A') + i));
        }
    }
    return g_string_free(letters, FALSE);
}

Test(partial_cut, any_series_of_them_gives_the_plans_that_they_were_made_from)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Pb__Cut) last = cut_of("");

    for (int i = 0; i < 1000; i++) {
        g_autofree char *letters = random_letters(random);
        g_autoptr(Pb__Cut) whole = cut_of(letters);

        cr_assert(cut_advance(&last, partial_cut_between(letters_of(last), letters), NULL));
        cr_assert(message_equal(last->plan, whole->plan), "%s", letters);
    }
}

Test(partial_cut, is_not_made_when_more_than_tables_differ)
{
    g_autoptr(Pb__Cut) before = cut_of("a");
    g_autoptr(Pb__Cut) after = cut_of("a");

    add_spoke(after, "south", "s");
    cr_assert_null(plan_edit_between(before->plan, after->plan));
}

Test(partial_cut, ends_what_held_only_for_the_cut_before)
{
    g_autoptr(Pb__Cut) last = cut_of("ab");
    g_autoptr(Pb__Cut) expected = cut_of("aB");
    const Pb__Table *unchanged = last->plan->tables[0];

    add_load(last, "north", "a");
    last->plan->tables[0]->is_in_snapshot = last->plan->tables[0]->change->needs_load = true;
    cr_assert(cut_advance(&last, partial_cut_between("ab", "aB"), NULL));
    cr_assert(message_equal(last->plan, expected->plan) && last->plan->tables[0] == unchanged);
    cr_assert(last->snapshot == 0 && last->n_loads == 0);
}

Test(partial_cut, is_refused_after_a_cut_that_it_was_not_made_from)
{
    static const char *const others[] = {"", "a", "acb"};
    static const char *const changes[] = {"aBc", "aB", "aBcx"};
    GError *error = NULL;
    Pb__Cut *none = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        for (size_t k = 0; k < G_N_ELEMENTS(changes); k++) {
            g_autoptr(Pb__Cut) last = cut_of(others[i]);

            cr_assert_not(cut_advance(&last, partial_cut_between("abc", changes[k]), &error));
            assert_error(&error, ERROR_CORRUPT, "does not fit");
            assert_text(letters_of(last), others[i]);
        }
    }
    cr_assert_not(cut_advance(&none, partial_cut_between("a", "A"), &error));
    assert_error(&error, ERROR_CORRUPT, "does not fit");
}
