#include "postgres/compat/alter_type.h"

#include "tests/unit/postgres/definition_fixture.h"

Test(alter_type, missing_labels_are_added_in_their_places)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);
    g_autoptr(GPtrArray) statements =
        enum_add_label_statements(add_enum(definition, "a b' c d"), add_enum(definition, "x c"));
    g_autofree char *sql = g_strjoinv("\n", (char **)statements->pdata);

    cr_assert_str_eq(sql, "ALTER TYPE \"s\".\"e\"\"\" ADD VALUE 'a' BEFORE 'x'\n"
                          "ALTER TYPE \"s\".\"e\"\"\" ADD VALUE 'b''' AFTER 'a'\n"
                          "ALTER TYPE \"s\".\"e\"\"\" ADD VALUE 'd' AFTER 'c'");
}

Test(alter_type, renames_a_label_only_if_nothing_else_differs)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);
    const Pb__Need *own = add_enum(definition, "a b c");
    char *sql = NULL;

    cr_assert(enum_rename_label(add_enum(definition, "a b c"), own, &sql));
    cr_assert_not(enum_rename_label(add_enum(definition, "a x y"), own, &sql));
    cr_assert_not(enum_rename_label(add_enum(definition, "a x c d"), own, &sql));
    cr_assert_null(sql);
    cr_assert(enum_rename_label(add_enum(definition, "a x' c"), own, &sql));
    assert_sql(sql, "ALTER TYPE \"s\".\"e\"\"\" RENAME VALUE 'b' TO 'x'''");
}

Test(alter_type, an_enum_is_current_if_it_only_lacks_labels)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);
    const Pb__Need *wanted = add_enum(definition, "a b c");

    cr_assert(type_is_current(wanted, add_enum(definition, "a c")));
    cr_assert_not(type_is_current(wanted, add_enum(definition, "c a")));
    cr_assert_not(type_is_current(wanted, add_enum(definition, "a x")));
    cr_assert(type_sorts_alike(wanted, add_enum(definition, "a x c")));
    cr_assert_not(type_sorts_alike(wanted, add_enum(definition, "c x a")));
}

Test(alter_type, a_replaced_type_is_renamed_but_a_range_is_dropped)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);
    Pb__Need *wanted = add_composite(definition, "a text");

    assert_sql(type_replacement_sql(wanted, add_composite(definition, "b date")),
               "ALTER TYPE \"s\".\"c\" RENAME TO \"old_c\"; CREATE TYPE \"s\".\"c\" AS (\"a\" text)");
    wanted->extension = g_strdup("x");
    assert_sql(type_replacement_sql(wanted, add_need(definition, PB__NEED__KIND__RANGE, "c")), "DROP TYPE s.c");
}

/* Up to four attributes with different names, such as "c text,a date". */
static char *random_attributes(GRand *random)
{
    GString *text = g_string_new(NULL);

    for (int i = 0, first = g_rand_int_range(random, 0, 5); i < 4; i++) {
        if (g_rand_int_range(random, 0, 4) > 0) {
            g_string_append_printf(text, "%s%c %s", text->len > 0 ? "," : "", 'a' + (first + i) % 5,
                                   g_rand_int_range(random, 0, 4) > 0 ? "text" : "date");
        }
    }
    return g_string_free(text, FALSE);
}

/* Does to a text from random_attributes() what PostgreSQL would do to the type. Returns whether that was a DROP. */
static bool run_statement(GString *attributes, const char *sql)
{
    g_auto(GStrv) parts = g_strsplit(sql + strlen("ALTER TYPE \"s\".\"c\" "), "\"", -1);
    const char *verb = parts[0];
    const char *found = attributes->str;

    while (*found != '\0' && *found != parts[1][0]) {
        found += MIN(strlen(found), strlen("a text,"));
    }
    const size_t place = (size_t)(found - attributes->str);
    cr_assert_eq(*found == '\0', g_str_has_prefix(verb, "ADD"), "%s on %s", sql, attributes->str);
    if (g_str_has_prefix(verb, "ADD")) {
        g_string_append_printf(attributes, "%s%s,", parts[1], parts[2]);
    } else if (g_str_has_prefix(verb, "RENAME")) {
        g_autofree char *new_name = g_strconcat(parts[3], " ", NULL);

        cr_assert(!g_str_has_prefix(attributes->str, new_name) &&
                  !strstr(attributes->str, lasting(g_string_prepend_c(g_string_new(new_name), ','))));
        attributes->str[place] = parts[3][0];
    } else {
        g_string_erase(attributes, (gssize)place, strlen("a text,"));
    }
    return g_str_has_prefix(verb, "DROP");
}

Test(alter_type, the_statements_turn_any_attributes_into_the_wanted_ones)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int i = 0; i < 300; i++) {
        g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);
        g_autofree char *wanted = random_attributes(random);
        g_autofree char *own = random_attributes(random);
        g_autoptr(GString) attributes = g_string_append(g_string_new(own), *own != '\0' ? "," : "");
        bool drops = false;
        bool has_dropped = false;
        g_autoptr(GPtrArray) statements =
            type_attribute_statements(add_composite(definition, wanted), add_composite(definition, own), &drops);

        for (guint k = 0; k < statements->len; k++) {
            has_dropped |= run_statement(attributes, statements->pdata[k]);
        }
        assert_text(g_string_truncate(attributes, MAX(attributes->len, 1) - 1)->str, wanted);
        cr_assert_eq(drops, has_dropped);
        cr_assert_eq(statements->len == 0, strcmp(wanted, own) == 0);
    }
}
