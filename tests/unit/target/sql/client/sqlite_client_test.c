#include "base/files.h"
#include "target/sql/client/sql_connection.h"
#include "target/sql/client/sqlite_file.h"

#include <criterion/criterion.h>
#include <stdio.h>

static char *directory;
static char *path;
static Latch *latch;
static SqlConnection *writer;

static SqlConnection *connect_to(char *file, SqlOpenMode mode, GError **error)
{
    return sql_connect(&(SqlDsn){CLIENT_SQLITE, file, "f.yaml:7"}, mode, latch, error);
}

static void execute(SqlConnection *connection, const char *sql)
{
    g_autoptr(GError) error = NULL;

    cr_assert(sql_execute_once(connection, sql, &error), "%s", error->message);
}

static int64_t integer(SqlConnection *connection, const char *sql)
{
    int64_t result = -1;

    cr_assert(sql_query_integer(connection, SQL_PLAIN(sql), &result, NULL));
    return result;
}

static void assert_fails(const char *sql, const char *sqlstate, ErrorCode code)
{
    g_autoptr(GError) error = NULL;

    cr_assert_not(sql_execute(writer, SQL_PLAIN(sql), NULL, &error), "%s", sql);
    cr_assert_str_eq(writer->sqlstate, sqlstate, "%s: %s", writer->sqlstate, error->message);
    cr_assert(error_is(error, code));
}

static void set_up(void)
{
    directory = g_dir_make_tmp("trailhub-sqlite-XXXXXX", NULL);
    path = g_build_filename(directory, "till.db", NULL);
    latch = latch_new();
    writer = connect_to(path, SQL_OPEN_TO_WRITE, NULL);
    execute(writer, "CREATE TABLE t (id INTEGER PRIMARY KEY, v NOT NULL CHECK (v <> 'bad'))");
    execute(writer, "INSERT INTO t VALUES (1, 'one')");
}

static void tear_down(void)
{
    g_clear_pointer(&writer, sql_disconnect);
    latch_free(latch);
    cr_assert(directory_remove(directory, NULL));
    g_free(path);
    g_free(directory);
}

TestSuite(sqlite_client, .init = set_up, .fini = tear_down);

Test(sqlite_client, commits_are_synced_to_a_write_ahead_log)
{
    cr_assert_eq(integer(writer, "SELECT journal_mode = 'wal' FROM pragma_journal_mode"), 1);
    cr_assert_eq(integer(writer, "PRAGMA synchronous"), 2);
}

Test(sqlite_client, a_refused_statement_has_the_code_of_postgresql_and_keeps_the_transaction)
{
    cr_assert(sql_begin(writer, NULL));
    execute(writer, "INSERT INTO t VALUES (2, 'two')");
    assert_fails("INSERT INTO t VALUES (1, 'again')", "23505", ERROR_CONFLICT);
    assert_fails("INSERT INTO t VALUES (3, NULL)", "23502", ERROR_CONFLICT);
    assert_fails("INSERT INTO t VALUES (3, 'bad')", "23514", ERROR_CONFLICT);
    assert_fails("DELETE FROM gone", "42P01", ERROR_PROBLEM);
    assert_fails("DELETE FROM t WHERE \"gone\" = 'gone'", "42703", ERROR_PROBLEM);
    cr_assert(sql_commit(writer, NULL));
    cr_assert_eq(integer(writer, "SELECT count(*) FROM t"), 2);
}

Test(sqlite_client, nothing_is_written_after_sqlite_has_rolled_back)
{
    cr_assert(sql_begin(writer, NULL));
    assert_fails("INSERT OR ROLLBACK INTO t VALUES (1, 'again')", "23505", ERROR_CONFLICT);
    assert_fails("INSERT INTO t VALUES (2, 'two')", "25P02", ERROR_PROBLEM);
    cr_assert_not(sql_commit(writer, NULL));
    cr_assert(sql_rollback(writer, NULL));
    cr_assert_eq(integer(writer, "SELECT count(*) FROM t"), 1);
}

Test(sqlite_client, a_full_disk_is_retried)
{
    execute(writer, "PRAGMA max_page_count = 10");
    assert_fails("INSERT INTO t VALUES (2, zeroblob(100000))", "53100", ERROR_RETRY);
}

Test(sqlite_client, a_moved_file_takes_no_commit_and_keeps_the_earlier_ones)
{
    g_autofree char *moved = g_strconcat(path, ".old", NULL);
    g_autoptr(GError) error = NULL;

    cr_assert(sql_begin(writer, NULL));
    execute(writer, "INSERT INTO t VALUES (2, 'two')");
    cr_assert_eq(rename(path, moved), 0);
    cr_assert_not(sql_commit(writer, &error));
    cr_assert(error_is(error, ERROR_RETRY));
    sql_disconnect(writer);
    writer = connect_to(moved, SQL_OPEN_TO_WRITE, NULL);
    cr_assert_eq(integer(writer, "SELECT count(*) FROM t"), 1);
}

Test(sqlite_client, a_deleted_log_is_noticed_and_loses_no_commit)
{
    g_autofree char *wal_path = g_strconcat(path, "-wal", NULL);

    cr_assert_eq(remove(wal_path), 0);
    cr_assert_not(sql_begin(writer, NULL));
    sql_disconnect(writer);
    writer = connect_to(path, SQL_OPEN_TO_WRITE, NULL);
    cr_assert_eq(integer(writer, "SELECT count(*) FROM t"), 1);
}

Test(sqlite_client, inspecting_creates_no_file_and_gives_one_file_one_identity)
{
    g_autofree char *missing = g_build_filename(directory, "new.db", NULL);
    g_autofree char *link = g_build_filename(directory, "link.db", NULL);
    g_autoptr(SqlConnection) empty = connect_to(missing, SQL_OPEN_TO_INSPECT, NULL);

    cr_assert_eq(integer(empty, "SELECT count(*) FROM sqlite_schema"), 0);
    cr_assert_eq(sqlite_file_status(missing).inode, 0);
    cr_assert_eq(symlink(path, link), 0);
    g_autoptr(SqlConnection) linked = connect_to(link, SQL_OPEN_TO_INSPECT, NULL);
    g_autofree char *of_link = sql_database_identity(linked, NULL);
    g_autofree char *of_file = sql_database_identity(writer, NULL);
    g_autofree char *of_missing = sql_database_identity(empty, NULL);
    cr_assert_str_eq(of_link, of_file);
    cr_assert_str_neq(of_missing, of_file);
}

Test(sqlite_client, a_path_that_is_no_database_is_refused_and_left_alone)
{
    g_autofree char *notes = g_build_filename(directory, "notes.txt", NULL);
    g_autofree char *unmounted = g_build_filename(directory, "disk", "till.db", NULL);
    const struct {
        char *path;
        const char *message;
    } cases[] = {{notes, "not a database"}, {unmounted, "hint: mkdir -p"}, {directory, "not a regular file"}};

    cr_assert(g_file_set_contents(notes, "These are not rows.", -1, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        cr_assert_null(connect_to(cases[i].path, SQL_OPEN_TO_WRITE, &error));
        cr_assert(error_is(error, ERROR_PROBLEM) && strstr(error->message, cases[i].message), "%s", error->message);
    }
    cr_assert_eq(sqlite_file_status(notes).bytes, strlen("These are not rows."));
}
