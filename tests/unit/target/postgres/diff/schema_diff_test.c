#include "target/postgres/diff/schema_diff.h"

#include "postgres/definition/definition_adapt.h"
#include "tests/unit/proto/notation.h"

enum {
    TABLE_OID = 20000,
    SEEDS = 200,
    ROUNDS = 12,
    SITE_ATTNUM = 128
};

static Pb__Table *table;
static Pb__TableDefinition *stored;
static Pb__TableDefinition *source;
static Pb__TableDefinition *target;
static bool is_loading;
static bool halts;
static unsigned guards; /* in the last diff */

static void set_text(char **field, const char *text)
{
    message_take_text(field, g_strdup(text));
}

static Pb__ColumnDefinition *column_of(const Pb__TableDefinition *definition, const char *name)
{
    const Pb__ColumnDefinition *column = definition_find_column(definition, name);

    cr_assert_not_null(column, "no column %s", name);
    return (Pb__ColumnDefinition *)column;
}

static void set_type(Pb__ColumnDefinition *column, const char *type)
{
    set_text(&column->type, type);
    set_text(&column->base_type, type);
}

static Pb__ColumnDefinition *add_column(Pb__TableDefinition *definition, uint32_t attnum, const char *name,
                                        const char *type)
{
    Pb__ColumnDefinition *column = MESSAGE_NEW(column_definition);

    cr_assert_null(definition_find_column(definition, name), "%s exists", name);
    column->attnum = attnum;
    column->name = g_strdup(name);
    set_type(column, type);
    MESSAGE_APPEND(definition, columns, column);
    return column;
}

static void drop_column(Pb__TableDefinition *definition, const char *name)
{
    Pb__ColumnDefinition *column = column_of(definition, name);
    size_t kept = 0;

    for (size_t i = 0; i < definition->n_columns; i++) {
        if (definition->columns[i] != column) {
            definition->columns[kept++] = definition->columns[i];
        }
    }
    definition->n_columns = kept;
    message_free(column);
}

static Pb__IndexDefinition *add_index(Pb__TableDefinition *definition, const char *name, const char *text)
{
    Pb__IndexDefinition *index = MESSAGE_NEW(index_definition);

    index->oid = TABLE_OID + 1;
    index->name = g_strdup(name);
    index->definition = g_strdup(text);
    MESSAGE_APPEND(definition, indexes, index);
    return index;
}

/* A table of the columns id and note, which a spoke has created. */
static void set_up(void)
{
    table = MESSAGE_NEW(table);
    table->schema = g_strdup("s");
    table->name = g_strdup("t");
    table->label = g_strdup("s.t");
    source = MESSAGE_NEW(table_definition);
    source->oid = table->oid = TABLE_OID;
    add_column(source, 1, "id", "integer");
    add_column(source, 2, "note", "text");
    target = message_copy(source);
    stored = message_copy(source);
    stored->columns[0]->is_own = stored->columns[1]->is_own = true;
}

static void tear_down(void)
{
    message_free(table);
    message_free(stored);
    message_free(source);
    message_free(target);
}

TestSuite(schema_diff, .init = set_up, .fini = tear_down);

/* Returns the statements, one a line, without the guards, the DO blocks and "ALTER TABLE s.t". Stores the definition.
 */
static const char *run_diff(void)
{
    g_autoptr(DdlScript) script = ddl_script_new(table->label);
    Pb__TableDefinition *wanted = message_copy(source);
    GString *text = g_string_new(NULL);

    schema_diff(&(SchemaDiff){table, stored, wanted, target, is_loading, halts, script, "main", "pglz"});
    message_free(stored);
    stored = wanted;
    guards = 0;
    for (guint i = 0; i < script->steps->len; i++) {
        const DdlStep *step = script->steps->pdata[i];

        guards += step->kind == STEP_GUARD;
        if (step->kind != STEP_GUARD && !g_str_has_prefix(step->sql, "DO ")) {
            g_string_append_printf(text, "%s%s", text->len > 0 ? "\n" : "", step->sql);
        }
    }
    g_string_replace(text, "ALTER TABLE s.t ", "", 0);
    return lasting(text);
}

Test(schema_diff, does_nothing_for_an_unchanged_table)
{
    assert_text(run_diff(), "");
    cr_assert(column_of(stored, "note")->is_own);
}

Test(schema_diff, gives_old_rows_the_sources_value_of_a_new_column_and_then_sets_the_default)
{
    Pb__ColumnDefinition *added = add_column(source, 3, "size", "integer");

    added->has_missing = true;
    set_text(&added->missing, "5");
    set_text(&added->default_value, "7");
    assert_text(run_diff(), "ADD COLUMN \"size\" integer DEFAULT '5'::integer\n"
                            "ALTER COLUMN \"size\" DROP DEFAULT\n"
                            "ALTER COLUMN \"size\" SET DEFAULT 7");
    cr_assert(column_of(stored, "size")->is_own);
}

Test(schema_diff, takes_over_a_site_column_of_the_same_name_only_behind_a_guard)
{
    add_column(source, 3, "size", "integer");
    add_column(target, 3, "size", "integer");
    assert_text(run_diff(), "UPDATE s.t SET \"size\" = NULL WHERE \"size\"::text IS DISTINCT FROM (NULL)::text");
    cr_assert_eq(guards, 1);
    cr_assert_not(column_of(stored, "size")->is_own);
}

Test(schema_diff, drops_a_column_that_a_spoke_created_behind_a_guard)
{
    drop_column(source, "note");
    assert_text(run_diff(), "DROP COLUMN \"note\"");
    cr_assert_eq(guards, 1);
}

Test(schema_diff, keeps_a_dropped_column_that_the_site_created_and_lets_it_be_null)
{
    column_of(stored, "note")->is_own = false;
    column_of(target, "note")->not_null = true;
    drop_column(source, "note");
    assert_text(run_diff(), "ALTER COLUMN \"note\" DROP NOT NULL");
}

Test(schema_diff, quotes_the_new_name_of_a_column)
{
    set_text(&column_of(source, "note")->name, "a\"; DROP TABLE x; --");
    assert_text(run_diff(), "RENAME COLUMN \"note\" TO \"a\"\"; DROP TABLE x; --\"");
}

Test(schema_diff, swaps_names_through_temporary_ones)
{
    set_text(&source->columns[0]->name, "note");
    set_text(&source->columns[1]->name, "id");
    assert_text(run_diff(), "RENAME COLUMN \"id\" TO \"trailhub renames 0\"\n"
                            "RENAME COLUMN \"note\" TO \"trailhub renames 1\"\n"
                            "RENAME COLUMN \"trailhub renames 0\" TO \"note\"\n"
                            "RENAME COLUMN \"trailhub renames 1\" TO \"id\"");
}

Test(schema_diff, matches_columns_by_name_if_the_source_created_the_table_again)
{
    table->oid++;
    source->columns[0]->attnum = 2;
    source->columns[1]->attnum = 1;
    assert_text(run_diff(), "");
}

Test(schema_diff, retypes_a_column_and_keeps_its_values)
{
    set_type(column_of(source, "id"), "bigint");
    assert_text(run_diff(), "ALTER COLUMN \"id\" TYPE bigint");
}

Test(schema_diff, does_not_convert_values_that_a_load_replaces)
{
    is_loading = true;
    set_type(column_of(source, "note"), "date");
    assert_text(run_diff(), "ALTER COLUMN \"note\" TYPE date USING NULL");
}

Test(schema_diff, keeps_a_site_type_that_is_wide_enough)
{
    column_of(stored, "id")->is_own = false;
    set_type(column_of(target, "id"), "numeric");
    set_type(column_of(source, "id"), "bigint");
    assert_text(run_diff(), "");
}

Test(schema_diff, keeps_a_default_that_the_site_has_set)
{
    column_of(stored, "id")->is_own = false;
    set_text(&column_of(target, "id")->default_value, "42");
    set_text(&column_of(source, "id")->default_value, "7");
    assert_text(run_diff(), "");
}

Test(schema_diff, accepts_changes_that_the_operator_has_made_by_hand)
{
    halts = true;
    set_text(&column_of(source, "note")->name, "memo");
    set_text(&column_of(target, "note")->name, "memo");
    set_text(&column_of(source, "id")->default_value, "7");
    set_text(&column_of(target, "id")->default_value, "(7)");
    assert_text(run_diff(), "");
}

Test(schema_diff, marks_a_new_index_to_be_built)
{
    add_index(source, "by_note", "USING btree (note)");
    assert_text(run_diff(), "CREATE INDEX \"by_note\" ON \"s\".\"t\" USING btree (note)");
    cr_assert(stored->indexes[0]->is_due);
}

Test(schema_diff, does_not_build_an_index_that_the_site_has)
{
    add_index(source, "by_note", "USING btree (note)");
    add_index(target, "site_index", "USING btree (note)");
    assert_text(run_diff(), "");
    cr_assert_not(stored->indexes[0]->is_due);
}

Test(schema_diff, drops_an_index_by_the_name_that_it_has_on_the_target)
{
    set_text(&add_index(stored, "by_note", "USING btree (note)")->own_name, "t_note_idx");
    add_index(target, "t_note_idx", "USING btree (note)");
    assert_text(run_diff(), "DROP INDEX \"s\".\"t_note_idx\"");
}

Test(schema_diff, keeps_a_dropped_index_that_the_site_built)
{
    add_index(stored, "by_note", "USING btree (note)");
    add_index(target, "by_note", "USING btree (note)");
    assert_text(run_diff(), "");
}

/* The model. A few names are used again and again, so that they get swapped and reused between two diffs. */
static void change_source(GRand *random, uint32_t *last_attnum)
{
    static const char *const names[] = {"id", "note", "a", "b", "c"};
    static const char *const types[] = {"integer", "bigint", "text"};
    static const char *const defaults[] = {"", "1", "2"};
    const char *name = names[g_rand_int_range(random, 0, G_N_ELEMENTS(names))];
    const char *other = names[g_rand_int_range(random, 0, G_N_ELEMENTS(names))];
    const int choice = g_rand_int_range(random, 0, 3);
    const int action = g_rand_int_range(random, 0, 4);

    if (definition_find_column(source, name) == NULL) {
        add_column(source, ++*last_attnum, name, types[choice]);
    } else if (action == 0) {
        drop_column(source, name);
    } else if (action == 1) {
        set_type(column_of(source, name), types[choice]);
    } else if (action == 2) {
        set_text(&column_of(source, name)->default_value, defaults[choice]);
    } else if (definition_find_column(source, other) == NULL) {
        set_text(&column_of(source, name)->name, other);
    }
}

/* Does what PostgreSQL would. A column's attnum here is that of the source's column whose values it holds. */
static void run_on_target(const char *statement)
{
    g_auto(GStrv) parts = g_strsplit(statement, "\"", 0);
    const char *name = parts[1];

    if (g_str_has_prefix(statement, "ADD COLUMN")) {
        add_column(target, column_of(source, name)->attnum, name, parts[2] + 1);
    } else if (g_str_has_prefix(statement, "DROP COLUMN")) {
        drop_column(target, name);
    } else if (g_str_has_prefix(statement, "RENAME COLUMN")) {
        cr_assert_null(definition_find_column(target, parts[3]), "%s", statement);
        set_text(&column_of(target, name)->name, parts[3]);
    } else if (g_str_has_prefix(parts[2], " TYPE ")) {
        set_type(column_of(target, name), parts[2] + strlen(" TYPE "));
    } else if (g_str_has_prefix(parts[2], " SET DEFAULT ")) {
        set_text(&column_of(target, name)->default_value, parts[2] + strlen(" SET DEFAULT "));
    } else {
        assert_text(parts[2], " DROP DEFAULT");
        set_text(&column_of(target, name)->default_value, "");
    }
}

static void assert_target_matches(void)
{
    cr_assert_eq(target->n_columns, source->n_columns + 1);
    assert_text(column_of(target, "site")->type, "date");
    for (size_t i = 0; i < source->n_columns; i++) {
        const Pb__ColumnDefinition *own = column_of(target, source->columns[i]->name);

        cr_assert_eq(own->attnum, source->columns[i]->attnum);
        assert_text(own->type, source->columns[i]->type);
        assert_text(own->default_value, source->columns[i]->default_value);
    }
}

Test(schema_diff, keeps_the_target_in_step_with_random_changes_and_a_second_run_is_empty)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        uint32_t last_attnum = 2;

        tear_down();
        set_up();
        add_column(target, SITE_ATTNUM, "site", "date");
        for (int round = 0; round < ROUNDS; round++) {
            for (int changes = g_rand_int_range(random, 1, 10); changes > 0; changes--) {
                change_source(random, &last_attnum);
            }
            g_auto(GStrv) statements = g_strsplit(run_diff(), "\n", 0);
            for (char **statement = statements; *statement != NULL; statement++) {
                run_on_target(*statement);
            }
            assert_target_matches();
            assert_text(run_diff(), "");
        }
    }
}
