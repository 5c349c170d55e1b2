#include "plan/row_buckets.h"

#include <criterion/criterion.h>

static Value text(const char *characters)
{
    return (Value){characters, (uint32_t)strlen(characters), VALUE_TEXT};
}

static Pb__RowView view_of(uint32_t columns)
{
    Pb__RowView view = PB__ROW_VIEW__INIT;

    view.columns = columns;
    return view;
}

static bool hash_alike(const Pb__RowView *view, const char *left, const char *right)
{
    g_autoptr(RowHasher) hasher = row_hasher_new(view, 7);
    g_autoptr(GString) body = g_string_new(NULL);

    row_write(body, (Value[]){text("1"), text(left)}, 2);
    const RowHash of_record = row_hasher_hash_record(hasher, cursor_over(body->str, body->len));
    const RowHash of_values = row_hasher_hash(hasher, (Value[]){text("1"), text(right)});
    const bool is_alike = XXH128_isEqual(of_record.whole, of_values.whole);

    cr_assert_eq(of_record.place == of_values.place, is_alike || view->n_key > 0);
    return is_alike;
}

Test(row_buckets, keeps_both_versions_of_a_row_in_one_place_only_with_a_key)
{
    Pb__RowView view = view_of(2);

    cr_assert(hash_alike(&view, "1.50", "1.50") && !hash_alike(&view, "1.50", "1.5"));
    view.key = (uint32_t[]){0};
    view.n_key = 1;
    cr_assert(hash_alike(&view, "a", "a") && !hash_alike(&view, "a", "b"));
}

Test(row_buckets, ignores_only_what_the_view_says)
{
    Pb__RowView view = view_of(2);

    view.trimmed = view.skipped = (uint32_t[]){1};
    view.n_trimmed = 1;
    cr_assert(hash_alike(&view, "1.50", "1.5") && hash_alike(&view, "10.00", "10") && hash_alike(&view, "0.0", "0"));
    cr_assert(!hash_alike(&view, "10", "1") && !hash_alike(&view, "1.05", "1.5"));
    view.n_skipped = 1;
    cr_assert(hash_alike(&view, "a", "b"));
}

Test(row_buckets, adds_a_row_to_the_part_of_its_bucket)
{
    const Buckets buckets = {4, (uint32_t[]){0x1, 0x7, 0xF}, 3};
    uint32_t sums[3 << 4] = {0};

    cr_assert(buckets_add(&buckets, 4, (BucketEntry){0x7A000000, 5}, sums));
    cr_assert(buckets_add(&buckets, 4, (BucketEntry){0x7AFFFFFF, 6}, sums));
    cr_assert(sums[0x1A] == 11 && buckets_split_number(&buckets, 4, 0x1A) == 0x7A);
    cr_assert(buckets_find(&buckets, 0) < 0 && buckets_find(&buckets, 0x80000000) < 0);
    cr_assert_eq(buckets_find(&buckets, UINT32_MAX), 2);
    const Buckets all = buckets_first(0);
    cr_assert_eq(buckets_find(&all, UINT32_MAX), 0);
}

static bool is_accepted(const Pb__RowQuery *query)
{
    g_autofree uint32_t *numbers = row_query_read_buckets(query, NULL);

    return numbers != NULL;
}

Test(row_buckets, carries_buckets_in_a_query_and_refuses_one_that_is_out_of_bounds)
{
    const uint32_t sent[] = {0, 1, 9, 15};
    Pb__RowView view = view_of(2);
    Pb__RowQuery query = PB__ROW_QUERY__INIT;

    row_query_set_buckets(&query, &(Buckets){4, sent, 4});
    cr_assert_not(is_accepted(&query));
    query.view = &view;
    g_autofree uint32_t *numbers = row_query_read_buckets(&query, NULL);
    cr_assert_arr_eq(numbers, sent, sizeof sent);
    const uint64_t name = row_query_name(&query);
    query.split_bits = 20;
    cr_assert(!is_accepted(&query) && row_query_name(&query) != name && name % 2 == 0);
    query.split_bits = 0;
    query.gaps[3]++;
    cr_assert_not(is_accepted(&query));
    query.gaps[3]--;
    view.key = (uint32_t[]){2};
    view.n_key = 1;
    cr_assert_not(is_accepted(&query));
    g_free(query.gaps);
}
