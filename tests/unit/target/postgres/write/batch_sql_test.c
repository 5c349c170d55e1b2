#include "target/postgres/write/batch_sql.h"

#include "tests/unit/proto/notation.h"

static Pb__Cut *cut;
static Pb__Table *table;
static PgRelation *relation;
static Batch *batch;
static BatchSql *builder;
static Change change;
static GPtrArray *statements; /* their SQL */
static GString *parameters;   /* of all of them, as "{1,2} {a,~}" */

static void set_up(void)
{
    cut = sample_cut();
    table = cut->plan->tables[0];
    table->schema = g_strdup("s");
    table->name = g_strdup("t");
    table->encoding = g_strdup("UTF8");
    batch = batch_new(1 << 16);
    builder = batch_sql_new();
    statements = g_ptr_array_new_with_free_func(g_free);
    parameters = g_string_new(NULL);
}

static void tear_down(void)
{
    g_string_free(parameters, TRUE);
    g_ptr_array_unref(statements);
    batch_sql_free(builder);
    batch_free(batch);
    relation_free(relation);
    message_free(cut);
}

TestSuite(batch_sql, .init = set_up, .fini = tear_down);

/* As describe.h would, for a target's table of text columns with an index on the key. */
static void describe(void)
{
    relation = relation_new(table);
    relation->only = "ONLY ";
    relation->base.has_key_index = table->n_key > 0;
    relation->key_index_is_unique = table_has_firm_key(table);
    for (uint32_t i = 0; i < relation_width(relation); i++) {
        PgColumn *column = &relation->columns[i];

        column->place = i;
        column->loose_type = g_strdup("text");
        column->exact_type = g_strdup("text");
        column->equality = g_strdup("=");
        column->not_before = g_strdup(">=");
        column->ordering = g_strdup("USING <");
        column->has_array_type = column->is_cheap_to_compare = true;
        g_array_append_val(relation->written, i);
    }
}

static void decode_array(Cursor array)
{
    const size_t header_bytes = 5 * sizeof(uint32_t);

    cursor_take(&array, header_bytes);
    g_string_append_c(next_word(parameters), '{');
    for (const char *comma = ""; cursor_left(&array) > 0; comma = ",") {
        const uint32_t length = cursor_u32(&array);

        g_string_append(parameters, comma);
        if (length == UINT32_MAX) {
            g_string_append_c(parameters, '~');
        } else {
            g_string_append_len(parameters, (const char *)cursor_take(&array, length).at, length);
        }
    }
    g_string_append_c(parameters, '}');
}

static bool build_one(void *context G_GNUC_UNUSED, const GPtrArray *effects, GError **error G_GNUC_UNUSED)
{
    const Statement statement = batch_sql_build(builder, effects);

    cr_assert_eq(statement.rows, effects->len);
    g_ptr_array_add(statements, g_strdup(statement.sql));
    for (int i = 0; i < statement.parameter_count; i++) {
        decode_array(cursor_over(statement.values[i], (size_t)statement.lengths[i]));
    }
    return true;
}

/* Returns the SQL of the first statement. */
static const char *build(const char *script)
{
    g_autoptr(GBytes) records = g_string_free_to_bytes(records_of(script));

    batch_clear(batch);
    g_ptr_array_set_size(statements, 0);
    g_string_truncate(parameters, 0);
    for (Cursor cursor = cursor_over_bytes(records); cursor_left(&cursor) > 0;) {
        Record record;
        cr_assert(record_read(&cursor, &record, NULL) && record_read_change(&record, table, &change, NULL));
        batch_add(batch, &relation->base, record.kind, &change, records);
    }
    cr_assert(batch_visit(batch, BATCH_READY, build_one, NULL, NULL));
    return g_intern_string(statements->pdata[0]);
}

static void assert_contains(const char *sql, const char *part)
{
    cr_assert_not_null(strstr(sql, part), "no \"%s\" in: %s", part, sql);
}

Test(batch_sql, inserts_all_rows_with_one_array_for_each_column)
{
    describe();
    assert_text(build("I0:1,n,a I0:2,~,"),
                "INSERT INTO \"s\".\"t\" (\"id\", \"zone\", \"body\") OVERRIDING SYSTEM VALUE "
                "SELECT c1::text, c2::text, c3::text "
                "FROM (SELECT unnest($1::text[]) c1, unnest($2::text[]) c2, unnest($3::text[]) c3) u");
    assert_text(parameters->str, "{1,2} {n,~} {a,}");
}

Test(batch_sql, deletes_by_the_key_alone)
{
    describe();
    assert_text(build("D0:1,n,a D0:2,s,b"), "DELETE FROM ONLY \"s\".\"t\" t USING (SELECT unnest($1::text[]) c1) u "
                                            "WHERE t.\"id\" = ANY (ARRAY[u.c1::text])");
    assert_text(parameters->str, "{1,2}");
}

Test(batch_sql, sets_only_the_changed_columns_and_finds_the_row_by_its_old_key)
{
    describe();
    assert_contains(build("U0:2,n,b/1,n,a"), " t SET \"id\" = u.c2::text, \"body\" = u.c3::text FROM ");
    assert_text(parameters->str, "{1} {2} {b}");
}

Test(batch_sql, still_looks_for_the_row_of_an_update_that_changes_nothing)
{
    describe();
    assert_contains(build("U0:1,n,a/1,n,a"), " SET \"body\" = t.\"body\" FROM ");
}

Test(batch_sql, tells_a_value_that_was_not_sent_from_null)
{
    table->whole_old_rows = false;
    describe();
    assert_contains(build("U0:1,n,?/?,?,? U0:2,n,~/?,?,?"),
                    "\"body\" = CASE WHEN u.c3 IS NULL THEN u.c4::text ELSE t.\"body\" END");
    assert_text(parameters->str, "{1,2} {n,n} {,~} {~,~}");
}

Test(batch_sql, replaces_the_row_to_change_an_identity_and_keeps_the_sites_columns)
{
    describe();
    relation->columns[0].is_identity = true;
    g_ptr_array_add(relation->own_columns, g_strdup("site"));
    const char *sql = build("U0:2,n,a/1,n,a");
    assert_contains(sql, "WITH gone AS (DELETE FROM ");
    assert_contains(sql, " RETURNING u.c2::text, t.\"zone\", t.\"body\", t.site) "
                         "INSERT INTO \"s\".\"t\" (\"id\", \"zone\", \"body\", site) ");
}

Test(batch_sql, asks_for_the_order_of_the_key_index_if_another_index_competes)
{
    describe();
    relation->has_competing_index = true;
    assert_contains(build("D0:1,n,a"), "x.\"id\" >= u.c1::text ORDER BY 2 USING < LIMIT 1) x WHERE k1 = u.c1::text)");
}

Test(batch_sql, pairs_equal_rows_without_a_key_one_for_one)
{
    table->n_key = 0;
    describe();
    const char *sql = build("D0:1,~,a D0:1,~,a");
    assert_contains(sql, "ROW(t.\"id\", t.\"zone\", t.\"body\")::text");
    assert_contains(sql, "(t.\"zone\" IS NULL OR t.\"zone\" IN (SELECT c2::text FROM wanted))");
    assert_contains(sql, "wanted.n = found.n");
    assert_text(parameters->str, "{1,1} {~,~} {a,a}");
}

Test(batch_sql, does_not_let_a_loose_key_match_several_rows)
{
    table->key_is_loose = true;
    describe();
    assert_contains(build("D0:1,n,a D0:2,n,a"), "wanted.n = 1 AND found.alike = 1");
    assert_text(parameters->str, "{1,2}");
}

Test(batch_sql, compares_all_columns_where_a_loose_key_is_null)
{
    table->key_is_loose = true;
    describe();
    const char *sql = build("D0:~,n,a");
    assert_contains(sql, "x.\"id\" IS NOT DISTINCT FROM NULL");
    assert_contains(sql, "wanted.n = found.n");
    assert_text(parameters->str, "{~} {n} {a}");
}

Test(batch_sql, computes_a_mapped_column_only_if_its_input_changes)
{
    Pb__MappedColumn *formula = MESSAGE_NEW(mapped_column);
    g_autoptr(GArray) inputs = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(uint32_t)), &(uint32_t){2}, 1);
    MapExpression expression = {formula, inputs, "text", true};

    formula->column = g_strdup("loud");
    formula->expression = g_strdup("upper(body)");
    MESSAGE_APPEND(table, map, formula);
    describe();
    relation->mapping = &(CompiledMap){table, &(GPtrArray){(void *[]){"text", "text", "text"}, 3}, inputs, &expression};
    relation->columns[3].computation = &expression;
    assert_contains(build("I0:1,n,a"), "upper(body)");
    assert_text(parameters->str, "{1} {n} {a}");
    assert_contains(build("U0:1,n,b/1,n,a"), " SET \"body\" = u.c2::text, \"loud\" = u.c3::text FROM ");
    assert_text(parameters->str, "{1} {b}");
    assert_contains(build("U0:1,s,a/1,n,a"), " SET \"zone\" = u.c2::text FROM ");
    relation->mapping = NULL;
}

Test(batch_sql, sends_another_encoding_as_bytes)
{
    message_take_text(&table->encoding, g_strdup("LATIN1"));
    describe();
    assert_contains(build("D0:\xe9,n,a"), "convert_from(unnest($1::bytea[]), 'LATIN1')");
    assert_text(parameters->str, "{\xe9}");
}

Test(batch_sql, quotes_hostile_names)
{
    message_take_text(&table->name, g_strdup("t\"; --"));
    message_take_text(&table->columns[0]->name, g_strdup("%s\"$1"));
    describe();
    const char *sql = build("D0:1,n,a");
    assert_contains(sql, "DELETE FROM ONLY \"s\".\"t\"\"; --\" t ");
    assert_contains(sql, " WHERE t.\"%s\"\"$1\" = ");
}

Test(batch_sql, never_puts_a_value_into_the_sql)
{
    for (int shape = 0; shape < 3; shape++) {
        batch_clear(batch);
        g_clear_pointer(&relation, relation_free);
        table->key_is_loose = shape == 1;
        table->n_key = shape < 2;
        describe();
        build("D0:x';EVIL1,EVIL,EVIL U0:EVIL2,\\EVIL,\"EVIL/EVIL3,a,b I0:EVIL4,{EVIL},$$EVIL");
        cr_assert_eq(statements->len, 3);
        for (guint i = 0; i < statements->len; i++) {
            cr_assert_null(strstr(statements->pdata[i], "EVIL"));
        }
        assert_contains(parameters->str, "{x';EVIL1}");
    }
}
