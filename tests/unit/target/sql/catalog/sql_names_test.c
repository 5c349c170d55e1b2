#include "target/sql/catalog/sql_names.h"

#include <criterion/criterion.h>
#include <string.h>

static void expect_text(char *actual, const char *expected)
{
    cr_expect_str_eq(actual, expected);
    g_free(actual);
}

/* `refusal` is a part of the message, or NULL if the names are accepted. `second` may be NULL. */
static void expect_check(const Dialect *dialect, const char *name, const char *first, const char *second,
                         const char *refusal)
{
    Pb__Column columns[] = {PB__COLUMN__INIT, PB__COLUMN__INIT};
    Pb__Table table = PB__TABLE__INIT;
    g_autoptr(GError) error = NULL;

    columns[0].name = (char *)first;
    columns[1].name = (char *)second;
    table.schema = "public";
    table.name = table.label = (char *)name;
    table.columns = (Pb__Column *[]){&columns[0], &columns[1]};
    table.n_columns = second != NULL ? 2 : 1;
    cr_assert_eq(sql_names_check(dialect, &table, &error), refusal == NULL, "%s: %s.%s", dialect->product, name, first);
    if (refusal != NULL) {
        cr_expect(error_is(error, ERROR_PROBLEM) && strstr(error->message, HINT_LEAD) != NULL);
        cr_expect(strstr(error->message, refusal) != NULL, "%s", error->message);
    }
}

Test(sql_names, a_schema_other_than_public_becomes_a_prefix)
{
    expect_text(sql_table_name(&SQLITE_DIALECT, "public", "t"), "t");
    expect_text(sql_table_name(&MARIADB_DIALECT, "other", "My T"), "other_My T");
    expect_text(sql_table_name(&MARIADB_DIALECT, "Public", "t"), "Public_t");
    expect_text(sql_table_name(&ORACLE_DIALECT, "other", "t"), "OTHER_T");
}

Test(sql_names, oracle_gets_plain_names_in_upper_case_and_others_as_they_are)
{
    expect_text(sql_column_name(&ORACLE_DIALECT, "order_2$#"), "ORDER_2$#");
    for (const char *const *name = (const char *[]){"Mixed", "a b", "_a", "1a", "é", "UP", NULL}; *name != NULL;
         name++) {
        expect_text(sql_column_name(&ORACLE_DIALECT, *name), *name);
    }
}

Test(sql_names, what_oracle_refuses_in_upper_case_stays_in_lower_case)
{
    expect_text(sql_column_name(&ORACLE_DIALECT, "rowid"), "rowid");
    expect_text(sql_table_name(&ORACLE_DIALECT, "public", "dual"), "dual");
    expect_check(&ORACLE_DIALECT, "dual", "rowid", "rownum", NULL);
    expect_check(&ORACLE_DIALECT, "DUAL", "a", NULL, "system table");
    expect_check(&ORACLE_DIALECT, "t", "ROWID", NULL, "pseudocolumn");
}

Test(sql_names, only_the_dialects_own_quote_is_doubled)
{
    expect_text(sql_quote(&SQLITE_DIALECT, "a\"`\\b"), "\"a\"\"`\\b\"");
    expect_text(sql_quote(&MYSQL_DIALECT, "a\"`\\b"), "`a\"``\\b`");
}

Test(sql_names, each_database_tells_names_apart_in_its_own_way)
{
    static const struct {
        const Dialect *dialect;
        const char *left;
        const char *right;
        bool is_equal;
    } cases[] = {
        {&SQLITE_DIALECT, "Tä", "tä", true},        {&SQLITE_DIALECT, "Ä", "ä", false},
        {&MARIADB_DIALECT, "Ä", "ä", true},         {&MARIADB_DIALECT, "a", "ä", false},
        {&MARIADB_DIALECT, "ΣΣ", "σσ", true},       {&ORACLE_DIALECT, "T", "t", false},
        {&MARIADB_DIALECT, "A\xff", "a\xff", true},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *left = sql_name_key(cases[i].dialect, cases[i].left);
        g_autofree char *right = sql_name_key(cases[i].dialect, cases[i].right);

        cr_expect_eq(strcmp(left, right) == 0, cases[i].is_equal, "case %zu", i);
        cr_expect_eq(sql_names_equal(cases[i].dialect, cases[i].left, cases[i].right), cases[i].is_equal, "case %zu",
                     i);
    }
}

Test(sql_names, columns_that_would_have_one_name_are_refused)
{
    expect_check(&SQLITE_DIALECT, "t", "id", "Id", "the columns \"id\" and \"Id\" of t would have the same name");
    expect_check(&MARIADB_DIALECT, "t", "é", "É", "the same name");
    expect_check(&ORACLE_DIALECT, "t", "id", "ID", "the same name");
    expect_check(&ORACLE_DIALECT, "t", "id", "Id", NULL);
}

Test(sql_names, reserved_prefixes_are_refused_in_any_case)
{
    expect_check(&ORACLE_DIALECT, "trailhub_tables", "a", NULL, "starts with trailhub_");
    expect_check(&MARIADB_DIALECT, "t", "TrailHub_1", NULL, "starts with trailhub_");
    expect_check(&SQLITE_DIALECT, "SQLite_stat", "a", NULL, "starts with sqlite_");
    expect_check(&SQLITE_DIALECT, "trailhub", "sqlite_a", NULL, NULL);
    expect_check(&MARIADB_DIALECT, "sqlite_stat", "a", NULL, NULL);
}

Test(sql_names, a_name_may_be_as_long_as_the_database_allows)
{
    g_autofree char *letters = g_strnfill(129, 'a');
    g_autofree char *signs = g_strnfill(51, '-');

    expect_check(&SQLITE_DIALECT, letters, "a", NULL, NULL);
    expect_check(&ORACLE_DIALECT, letters, "a", NULL, "longer than 128 bytes");
    expect_check(&ORACLE_DIALECT, letters + 1, "a", NULL, NULL);
    expect_check(&MYSQL_DIALECT, letters + 64, "a", NULL, "longer than 64 characters");
    expect_check(&MYSQL_DIALECT, letters + 65, "a", NULL, NULL);
    expect_check(&MARIADB_DIALECT, signs, "a", NULL, "too long for the table's file");
    expect_check(&MARIADB_DIALECT, signs + 1, signs, NULL, NULL);
}

Test(sql_names, characters_that_a_database_cannot_have_are_refused)
{
    expect_check(&MARIADB_DIALECT, "t", "a ", NULL, "ends with a space");
    expect_check(&MARIADB_DIALECT, "t😀", "a", NULL, "above U+FFFF");
    expect_check(&MARIADB_DIALECT, "t", "DB_ROW_ID", NULL, "reserved by InnoDB");
    expect_check(&ORACLE_DIALECT, "t", "a\"b", NULL, "double quote");
    expect_check(&SQLITE_DIALECT, "t😀", "a\" ", NULL, NULL);
    expect_check(&MARIADB_DIALECT, "t\xf0", "a", NULL, "not valid UTF-8");
}
