#include "target/sql/write/sql_apply.h"

#include "base/sqlstate.h"
#include "target/sql/catalog/sql_names.h"
#include "target/sql/table/sql_table_match.h"
#include "target/sql/write/sql_rows.h"
#include "tests/unit/proto/notation.h"

#include <sqlite3.h>

static Pb__Cut *cut;
static Pb__Table *table;
static SqlTable *described;
static Batch *batch;
static Change change;
static SqlConnection connection;
static SqlTarget target;
static GError *error;

static GPtrArray *statements;  /* as "SQL [values]", without the quotes around names */
static int64_t miscount;       /* what the database finds more than it should */
static const char *candidates; /* the rows that a search for large objects gets, as "ID,object ID,object" */
static size_t most_parameters;
static size_t most_bytes;

/* The number of distinct rows that a statement is for. Each row's key is its last value. */
static int64_t count_rows(const SqlStatement *statement)
{
    g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    if (g_str_has_prefix(statement->sql, "INSERT")) {
        return (int64_t)(statement->parameter_count / table->n_columns);
    }
    for (size_t i = 0; strstr(statement->sql, " IN (") != NULL && i < statement->parameter_count; i += table->n_key) {
        g_hash_table_add(keys, sql_value_copy_text(&statement->values[i]));
    }
    return MAX(g_hash_table_size(keys), 1);
}

static bool give_rows(const SqlReader *reader, int64_t count)
{
    g_auto(GStrv) rows = g_strsplit(candidates != NULL ? candidates : "", " ", -1);

    for (char **row = rows; *row != NULL; row++) {
        g_auto(GStrv) values = g_strsplit(*row, ",", 2);
        cr_assert(reader->visit(reader->context, (SqlValue[]){sql_text(values[0]), sql_text(values[1])}, NULL));
    }
    return candidates != NULL || reader->visit(reader->context, (SqlValue[]){sql_integer(count)}, NULL);
}

static bool record(SqlConnection *unused G_GNUC_UNUSED, const SqlStatement *statement, const SqlReader *reader,
                   int64_t *found, GError **failure G_GNUC_UNUSED)
{
    const size_t count = statement->parameter_count * MAX(statement->runs, 1);
    GString *text = g_string_new(statement->sql);

    g_string_replace(text, "`", "", 0);
    g_string_replace(text, "\"", "", 0);
    for (size_t i = 0; i < count; i++) {
        const SqlValue *value = &statement->values[i];
        g_string_append(text, i == 0 ? " [" : i % statement->parameter_count == 0 ? " | " : ",");
        g_string_append_len(text, value->kind != SQL_VALUE_NULL ? value->bytes : "~",
                            value->kind != SQL_VALUE_NULL ? value->length : 1);
    }
    g_ptr_array_add(statements, g_string_free(g_string_append(text, count > 0 ? "]" : ""), FALSE));
    most_parameters = MAX(most_parameters, statement->parameter_count);
    most_bytes = MAX(most_bytes, sql_values_bytes(statement->values, count));
    *found = statement->runs > 1 ? -1 : count_rows(statement) + miscount;
    return reader == NULL || give_rows(reader, *found);
}

static void set_up(void)
{
    static const SqlClient client = {.run = record};
    static TargetOptions options = {.spoke = "n"};

    cut = sample_cut();
    table = cut->plan->tables[0];
    table->schema = g_strdup("public");
    table->name = g_strdup("t");
    table->encoding = g_strdup("UTF8");
    batch = batch_new(1 << 24);
    statements = g_ptr_array_new_with_free_func(g_free);
    connection = (SqlConnection){&client, .latch = latch_new(), .in_transaction = true, .max_parameters = 65535,
                                 .max_statement_bytes = 1 << 24};
    target = (SqlTarget){.base.options = &options, .connection = &connection};
}

static void tear_down(void)
{
    g_ptr_array_unref(statements);
    latch_free(connection.latch);
    batch_free(batch);
    target_table_free(&described->base);
    message_free(cut);
}

TestSuite(sql_apply, .init = set_up, .fini = tear_down);

static void free_column(void *data)
{
    g_free(((SqlColumnInfo *)data)->name);
    g_free(data);
}

static void free_index(void *data)
{
    g_ptr_array_unref(((SqlIndexInfo *)data)->columns);
    g_free(data);
}

static void add_unique_index(SqlTableInfo *info, const char *columns)
{
    g_auto(GStrv) names = g_strsplit(columns, ",", -1);
    SqlIndexInfo *index = g_new(SqlIndexInfo, 1);

    *index = (SqlIndexInfo){"i", "", g_ptr_array_new_with_free_func(g_free), .is_unique = true, .can_search = true};
    for (char **name = names; *name != NULL; name++) {
        g_ptr_array_add(index->columns, sql_column_name(target.dialect, *name));
    }
    g_ptr_array_add(info->indexes, index);
}

/* The target has the columns id, zone and body, and a unique index on each of `unique`. On Oracle, body is a CLOB. */
static void describe(const Dialect *dialect, const char *unique)
{
    const bool is_oracle = dialect == &ORACLE_DIALECT;
    g_auto(GStrv) indexes = g_strsplit(unique, " ", -1);
    SqlTableInfo *info = g_new(SqlTableInfo, 1);

    target.dialect = connection.dialect = dialect;
    *info =
        (SqlTableInfo){sql_table_name(dialect, table->schema, table->name), g_ptr_array_new_with_free_func(free_column),
                       g_ptr_array_new_with_free_func(free_index), g_ptr_array_new(), .has_row_ids = true};
    for (size_t i = 0; i < table->n_columns; i++) {
        char *type = dialect == &SQLITE_DIALECT ? "text" : !is_oracle ? "longtext" : i < 2 ? "varchar2" : "clob";
        const int64_t limit = g_str_equal(type, "varchar2") ? 4000 : -1;
        const SqlColumnInfo column = {sql_column_name(dialect, table->columns[i]->name),
                                      type,
                                      type,
                                      limit,
                                      limit,
                                      -1,
                                      -1,
                                      .charset = is_oracle ? "AL32UTF8" : "utf8mb4",
                                      .collation = is_oracle || dialect == &SQLITE_DIALECT ? "BINARY"
                                                   : dialect == &MYSQL_DIALECT             ? "utf8mb4_0900_bin"
                                                                                           : "utf8mb4_nopad_bin"};
        g_ptr_array_add(info->columns, g_memdup2(&column, sizeof column));
    }
    for (char **index = indexes; *index != NULL; index++) {
        add_unique_index(info, *index);
    }
    described = sql_table_match(&target, table, NULL, info);
    cr_assert(sql_table_check_fit(described, &error), "%s", error != NULL ? error->message : "");
}

static void add(const char *script)
{
    g_autoptr(GBytes) records = g_string_free_to_bytes(records_of(script));

    for (Cursor cursor = cursor_over_bytes(records); cursor_left(&cursor) > 0;) {
        Record next;
        if (!record_read(&cursor, &next, NULL) || !record_read_change(&next, table, &change, NULL)) {
            cr_assert_fail("cannot read %s", script);
        }
        batch_add(batch, &described->base, next.kind, &change, records);
    }
}

static bool apply(void)
{
    const WriteLabel label = {"the write", " (id = 1)", "repair", "fix the value", {.sequence = 7}};

    g_ptr_array_set_size(statements, 0);
    const bool ok = sql_apply(&target.base, batch, BATCH_READY, &label, &error);
    batch_clear(batch);
    return ok;
}

static const char *written(void)
{
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < statements->len; i++) {
        g_string_append_printf(text, "%s%s", i > 0 ? "; " : "", (const char *)statements->pdata[i]);
    }
    return lasting(text);
}

static void assert_writes(const char *script, const char *expected)
{
    add(script);
    cr_assert(apply(), "%s", error != NULL ? error->message : "");
    assert_text(written(), expected);
}

static void assert_fails(const char *script, const char *sqlstate, const char *message)
{
    add(script);
    cr_assert_not(apply());
    assert_error(&error, ERROR_CONFLICT, message);
    assert_text(connection.sqlstate, sqlstate);
    cr_assert_eq(target.failed_change.sequence, 7);
}

Test(sql_apply, sqlite_gets_statements_that_no_constraint_can_override)
{
    describe(&SQLITE_DIALECT, "id");
    assert_writes("I0:3,n,~ U0:2,s,b/2,n,b D0:1,n,a",
                  "DELETE FROM t WHERE id = ? [1]; UPDATE OR ABORT t SET zone = ? WHERE id = ? [s,2]; "
                  "INSERT OR FAIL INTO t (id, zone, body) VALUES (?, ?, ?) [3,n,~]");
}

Test(sql_apply, an_update_that_changes_nothing_still_looks_for_its_row)
{
    describe(&SQLITE_DIALECT, "id");
    assert_writes("U0:1,n,a/1,n,a", "UPDATE OR ABORT t SET body = body WHERE id = ? [1]");
}

Test(sql_apply, a_value_that_was_not_sent_is_not_assigned)
{
    describe(&SQLITE_DIALECT, "id");
    assert_writes("U0:1,s,?/1,n,? U0:2,s,c/2,n,b", "UPDATE OR ABORT t SET zone = ?, body = ? WHERE id = ? [s,c,2]; "
                                                   "UPDATE OR ABORT t SET zone = ? WHERE id = ? [s,1]");
}

Test(sql_apply, mysql_gets_lists_of_inserts_and_of_keys)
{
    describe(&MYSQL_DIALECT, "id");
    assert_writes("D0:8,n,a D0:9,n,a I0:1,n,a I0:2,n,b I0:3,n,c I0:4,n,d I0:5,n,e",
                  "DELETE FROM t WHERE id IN (?, ?, ?, ?) [8,9,9,9]; INSERT INTO t (id, zone, body) VALUES (?, ?, ?), "
                  "(?, ?, ?), (?, ?, ?), (?, ?, ?) [1,n,a,2,n,b,3,n,c,4,n,d]; "
                  "INSERT INTO t (id, zone, body) VALUES (?, ?, ?) [5,n,e]");
}

Test(sql_apply, an_array_of_updates_follows_a_query_that_counts_and_locks_their_rows)
{
    MESSAGE_APPEND(table, key, (uint32_t)1);
    describe(&ORACLE_DIALECT, "zone,id");
    assert_writes("U0:1,1,c/1,1,a U0:2,2,d/2,2,b",
                  "SELECT 1 FROM T WHERE (ZONE, ID) IN ((?, ?), (?, ?), (?, ?), (?, ?)) FOR UPDATE [1,1,2,2,2,2,2,2]; "
                  "UPDATE T SET BODY = ? WHERE ZONE = ? AND ID = ? [c,1,1 | d,2,2]");
}

Test(sql_apply, mysql_updates_rows_that_it_has_counted_by_an_insert_of_whole_rows)
{
    describe(&MYSQL_DIALECT, "id");
    assert_writes("U0:1,s,a/1,n,a U0:2,s,b/2,n,b U0:3,s,c/3,n,c U0:4,s,d/4,n,d",
                  "SELECT COUNT(*) FROM t WHERE id IN (?, ?, ?, ?) FOR UPDATE [1,2,3,4]; "
                  "INSERT INTO t (zone, body, id) VALUES (?, ?, ?), (?, ?, ?), (?, ?, ?), (?, ?, ?) "
                  "ON DUPLICATE KEY UPDATE zone = VALUES(zone) [s,a,1,s,b,2,s,c,3,s,d,4]");
}

Test(sql_apply, mariadb_gets_arrays_and_no_large_value_that_stays)
{
    g_autofree char *script = g_strdup_printf("U0:1,s,%0300d/1,n,%0300d U0:2,s,%0300d/2,n,%0300d", 0, 0, 0, 0);

    describe(&MARIADB_DIALECT, "id");
    assert_writes("U0:1,s,a/1,n,a U0:2,s,b/2,n,b I0:3,n,c I0:4,n,~",
                  "SELECT COUNT(*) FROM t WHERE id IN (?, ?, ?, ?) FOR UPDATE [1,2,2,2]; "
                  "INSERT INTO t (zone, body, id) VALUES (?, ?, ?) ON DUPLICATE KEY UPDATE zone = VALUES(zone) "
                  "[s,a,1 | s,b,2]; INSERT INTO t (id, zone, body) VALUES (?, ?, ?) [3,n,c | 4,n,~]");
    assert_writes(script, "SELECT COUNT(*) FROM t WHERE id IN (?, ?, ?, ?) FOR UPDATE [1,2,2,2]; "
                          "UPDATE t SET zone = ? WHERE id = ? [s,1 | s,2]");
}

Test(sql_apply, an_insert_is_no_update_if_it_could_collide_with_another_row)
{
    describe(&MYSQL_DIALECT, "id body");
    assert_writes("U0:1,s,c/1,n,a U0:2,s,d/2,n,b", "UPDATE t SET zone = ?, body = ? WHERE id = ? [s,c,1]; "
                                                   "UPDATE t SET zone = ?, body = ? WHERE id = ? [s,d,2]");
}

Test(sql_apply, an_insert_is_no_update_if_the_key_changes)
{
    describe(&MYSQL_DIALECT, "id");
    assert_writes("U0:3,n,b/2,n,b U0:2,n,a/1,n,a",
                  "UPDATE t SET id = ? WHERE id = ? [3,2]; UPDATE t SET id = ? WHERE id = ? [2,1]");
    assert_fails("U0:9,n,a/1,n,a U0:1,n,b/2,n,b U0:2,n,a/9,n,a", "", "rows of public.parcel exchange their keys");
}

Test(sql_apply, a_group_that_lacks_a_row_is_a_conflict_and_updates_nothing)
{
    describe(&MARIADB_DIALECT, "id");
    miscount = -1;
    assert_fails("U0:1,s,c/1,n,a U0:2,s,d/2,n,b", MISSING_ROW, "the write matched 1 rows in place of 2 (id = 1)");
    cr_assert(statements->len == 1 && g_str_has_prefix(written(), "SELECT"));
    assert_fails("D0:1,n,a D0:2,n,b", MISSING_ROW, "matched 1 rows in place of 2");
    assert_fails("D0:1,n,a", MISSING_ROW, "the write matched no row (id = 1)\nhint: repair");
}

Test(sql_apply, without_a_unique_key_each_row_is_counted_by_itself)
{
    describe(&MARIADB_DIALECT, "");
    assert_writes("D0:1,n,a D0:2,n,b", "DELETE FROM t WHERE id = ? [1]; DELETE FROM t WHERE id = ? [2]");
    miscount = 1;
    assert_fails("D0:1,n,a", TOO_MANY_ROWS, "matched 2 rows in place of 1");
}

Test(sql_apply, a_value_that_the_target_cannot_hold_is_refused_and_such_a_key_is_a_missing_row)
{
    describe(&ORACLE_DIALECT, "id");
    add("I0:1,,a");
    cr_assert_not(apply());
    cr_assert(g_str_has_prefix(error->message, "the write failed (id = 1): ") &&
              sqlstate_refuses_values(connection.sqlstate));
    assert_error(&error, ERROR_CONFLICT, "hint: fix the value");
    assert_fails("D0:,n,a", MISSING_ROW, "matched no row");
    assert_text(written(), "");
}

Test(sql_apply, mariadb_takes_one_of_equal_rows_by_a_limit)
{
    table->n_key = 0;
    describe(&MARIADB_DIALECT, "");
    assert_writes("D0:1,~,a", "DELETE FROM t WHERE id <=> ? AND zone <=> ? AND body <=> ? LIMIT 1 [1,~,a]");
}

Test(sql_apply, sqlite_takes_one_of_equal_rows_by_its_id_and_an_index)
{
    sqlite3 *database = NULL;
    sqlite3_stmt *plan = NULL;

    table->n_key = 0;
    describe(&SQLITE_DIALECT, "");
    assert_writes("D0:1,~,a", "DELETE FROM t WHERE rowid = "
                              "(SELECT rowid FROM t WHERE id IS ? AND zone IS ? AND body IS ? LIMIT 1) [1,~,a]");
    g_autofree char *sql = g_strdup_printf("EXPLAIN QUERY PLAN %.*s", (int)strcspn(written(), "["), written());
    g_autoptr(GString) steps = g_string_new(NULL);
    sqlite3_open(":memory:", &database);
    sqlite3_exec(database, "CREATE TABLE t (id TEXT, zone TEXT, body TEXT); CREATE INDEX i ON t (id, zone)", NULL, NULL,
                 NULL);
    cr_assert_eq(sqlite3_prepare_v2(database, sql, -1, &plan, NULL), SQLITE_OK);
    while (sqlite3_step(plan) == SQLITE_ROW) {
        g_string_append(next_word(steps), (const char *)sqlite3_column_text(plan, 3));
    }
    sqlite3_finalize(plan);
    sqlite3_close(database);
    cr_assert(strstr(steps->str, "INDEX i (id=? AND zone=?)") && !strstr(steps->str, "SCAN"), "%s", steps->str);
}

Test(sql_apply, oracle_spells_out_nulls_and_has_its_large_objects_compared_here)
{
    table->n_key = 0;
    describe(&ORACLE_DIALECT, "");
    assert_writes("D0:1,~,~ D0:2,n,~",
                  "DELETE FROM T WHERE ID = ? AND ZONE IS NULL AND BODY IS NULL AND ROWNUM = 1 [1]; "
                  "DELETE FROM T WHERE ID = ? AND ZONE = ? AND BODY IS NULL AND ROWNUM = 1 [2,n]");
    candidates = "r1,A r2,ab r3,a r4,a";
    assert_writes("U0:1,s,a/1,~,a",
                  "SELECT ROWID, BODY FROM T WHERE ID = ? AND ZONE IS NULL AND BODY IS NOT NULL FOR UPDATE [1]; "
                  "UPDATE T SET ZONE = ? WHERE ROWID = ? [s,r3]");
    assert_fails("D0:1,n,b", MISSING_ROW, "matched no row");
}

Test(sql_apply, a_loose_key_finds_its_row_unless_it_has_a_null)
{
    table->key_is_loose = true;
    describe(&MARIADB_DIALECT, "id");
    assert_writes("D0:~,n,a D0:1,n,b", "DELETE FROM t WHERE id = ? [1]; "
                                       "DELETE FROM t WHERE id <=> ? AND zone <=> ? AND body <=> ? LIMIT 1 [~,n,a]");
}

Test(sql_apply, a_repair_can_delete_a_row_with_null_in_its_key)
{
    describe(&MARIADB_DIALECT, "id");
    g_autoptr(SqlRows) rows = sql_rows_new(&target, described, RECORD_DELETE);

    cr_assert(sql_rows_add(rows, (SqlValue[]){sql_text("1")}, NULL, NULL) &&
              sql_rows_add(rows, (SqlValue[]){sql_text(NULL)}, NULL, NULL) && sql_rows_flush(rows, NULL));
    assert_text(written(), "DELETE FROM t WHERE id = ? [1]; DELETE FROM t WHERE id <=> ? LIMIT 1 [~]");
}

/* Inserts that many rows and deletes as many others. Adds the statements to `distinct`. */
static void replace_rows(int count, int body_bytes, GHashTable *distinct)
{
    g_autofree char *body = g_strnfill((size_t)body_bytes, 'x');
    int inserted = 0;

    row_of("?,north,?", change.new_row);
    row_of("?,n,a", change.old_row);
    change.new_row[2] = (Value){body, (uint32_t)body_bytes, VALUE_TEXT};
    for (int i = 0; i < count; i++) {
        g_autoptr(GBytes) key = g_bytes_new_take(g_strdup_printf("-%04d", i), 5);
        const char *text = g_bytes_get_data(key, NULL);

        change.old_row[0] = (Value){text, 5, VALUE_TEXT};
        change.new_row[0] = (Value){text + 1, 4, VALUE_TEXT};
        batch_add(batch, &described->base, RECORD_DELETE, &change, key);
        batch_add(batch, &described->base, RECORD_INSERT, &change, key);
    }
    cr_assert(apply());
    for (guint i = 0; i < statements->len; i++) {
        const char *text = statements->pdata[i];
        g_hash_table_add(distinct, g_strndup(text, strcspn(text, "[")));
        while ((text = strstr(text + 1, "north")) != NULL) {
            inserted++;
        }
    }
    cr_assert_eq(inserted, count);
}

Test(sql_apply, batches_of_any_size_need_few_distinct_statements)
{
    g_autoptr(GHashTable) distinct = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    describe(&MYSQL_DIALECT, "id");
    for (int count = 1; count < 2500; count += 1 + count / 3) {
        replace_rows(count, 1, distinct);
    }
    cr_assert_leq(g_hash_table_size(distinct), 12);
}

Test(sql_apply, statements_stay_within_the_limits_of_the_connection)
{
    g_autoptr(GHashTable) distinct = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    describe(&MYSQL_DIALECT, "id");
    connection.max_parameters = 20;
    replace_rows(100, 1, distinct);
    cr_assert_eq(most_parameters, 20);
    connection.max_parameters = 65535;
    connection.max_statement_bytes = 10000;
    replace_rows(100, 300, distinct);
    replace_rows(3, 9000, distinct);
    cr_assert_leq(most_bytes, 10000);
}

Test(sql_apply, nothing_is_written_in_a_transaction_that_will_be_replayed)
{
    describe(&MARIADB_DIALECT, "id");
    target.needs_replay = true;
    assert_writes("I0:1,n,a", "");
}

Test(sql_apply, a_truncate_is_a_delete_and_takes_no_condition)
{
    const WriteLabel label = {.subject = "TRUNCATE"};

    describe(&MARIADB_DIALECT, "id");
    cr_assert(sql_truncate(&target.base, &described->base, (Cursor){0}, &label, NULL));
    cr_assert_not(sql_truncate(&target.base, &described->base, cursor_over("id < 5", 6), &label, &error));
    assert_error(&error, ERROR_PROBLEM, "TRUNCATE failed: MariaDB cannot find the rows of a partition");
    assert_text(written(), "DELETE FROM t");
}
