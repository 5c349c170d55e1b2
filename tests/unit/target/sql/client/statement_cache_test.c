#include "target/sql/client/statement_cache.h"

#include <criterion/criterion.h>

Test(statement_cache, frees_the_statement_that_was_used_least_recently)
{
    StatementCache *cache = statement_cache_new(2, g_free);

    statement_cache_add(cache, "a", g_strdup("A"));
    statement_cache_add(cache, "b", g_strdup("B"));
    cr_assert_str_eq(statement_cache_find(cache, "a"), "A");
    statement_cache_add(cache, "c", g_strdup("C"));
    cr_assert_null(statement_cache_find(cache, "b"));
    statement_cache_remove(cache, "c");
    cr_assert_null(statement_cache_find(cache, "c"));
    cr_assert_str_eq(statement_cache_find(cache, "a"), "A");
    statement_cache_free(cache);
}

Test(statement_cache, keeps_a_huge_statement_only_until_the_next)
{
    StatementCache *cache = statement_cache_new(100, g_free);
    g_autofree char *huge = g_strnfill(1 << 20, '?');

    statement_cache_add(cache, huge, g_strdup("huge"));
    cr_assert_str_eq(statement_cache_find(cache, huge), "huge");
    statement_cache_add(cache, "a", g_strdup("A"));
    statement_cache_add(cache, "b", g_strdup("B"));
    cr_assert_null(statement_cache_find(cache, huge));
    cr_assert_str_eq(statement_cache_find(cache, "a"), "A");
    statement_cache_free(cache);
}
