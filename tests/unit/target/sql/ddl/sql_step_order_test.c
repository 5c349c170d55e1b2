#include "target/sql/ddl/sql_step_order.h"

#include "proto/message.h"
#include "target/sql/ddl/sql_own_names.h"

#include <criterion/criterion.h>

static const char *shown(const SqlTarget *target, const char *name)
{
    return sql_own_name_is_of_kind(target, OWN_NAME_SPARE, name) ? "spare" : name;
}

/* A drop of a table is "-a", a rename "a>b", and one that also moves the other table aside "a>>b". */
static void expect_order(const Dialect *dialect, const char *given, const char *expected)
{
    const SqlTarget target = {.base.source = "hq", .dialect = dialect};
    g_autoptr(GPtrArray) drops = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GPtrArray) renames = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GPtrArray) steps = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GString) text = g_string_new(NULL);
    g_auto(GStrv) words = g_strsplit(given, " ", 0);

    for (char **word = words; *word != NULL; word++) {
        g_auto(GStrv) names = g_strsplit(*word, ">", 0);

        if (**word == '-') {
            g_ptr_array_add(drops, sql_step_new(PB__SQL_DDL_STEP__ACTION__DROP_TABLE, "t", *word + 1, NULL, NULL));
        } else {
            g_ptr_array_add(renames,
                            sql_step_new(PB__SQL_DDL_STEP__ACTION__RENAME_TABLE, "t", names[0], NULL, names[1]));
        }
    }
    sql_steps_order(&target, drops, renames, steps);
    for (guint i = 0; i < steps->len; i++) {
        const Pb__SqlDdlStep *step = steps->pdata[i];

        if (step->action == PB__SQL_DDL_STEP__ACTION__DROP_TABLE) {
            g_string_append_printf(text, "-%s ", shown(&target, step->table));
        } else {
            g_string_append_printf(text, "%s%s%s ", shown(&target, step->table),
                                   step->spare_name[0] != '\0' ? ">>" : ">", shown(&target, step->new_name));
        }
    }
    cr_expect_str_eq(g_strchomp(text->str), expected, "%s: %s", dialect->product, text->str);
}

Test(sql_step_order, only_a_name_that_another_table_needs_goes_through_a_spare_one)
{
    expect_order(&MARIADB_DIALECT, "a>b c>d -e", "-e a>b c>d");
    expect_order(&MARIADB_DIALECT, "a>b b>c", "b>spare a>b spare>c");
    expect_order(&MARIADB_DIALECT, "a>b b>a", "a>spare b>spare spare>b spare>a");
    expect_order(&SQLITE_DIALECT, "a>A", "a>spare spare>A");
}

Test(sql_step_order, readers_miss_a_replaced_table_as_briefly_as_the_database_allows)
{
    expect_order(&MARIADB_DIALECT, "-a new>a", "new>>a -spare");
    expect_order(&ORACLE_DIALECT, "-A NEW>A", "A>spare NEW>A -spare");
    expect_order(&SQLITE_DIALECT, "-a new>a", "-a new>a");
}
