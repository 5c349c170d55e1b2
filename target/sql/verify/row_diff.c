#include "target/sql/verify/row_diff.h"

#include "target/sql/verify/row_diff.sql.h"
#include "target/table.h"

#include <sqlite3.h>
#include <xxhash.h>

/* One transaction that never commits: SQLite writes pages only when its cache is full. */
static const char SETUP_SQL[] = "PRAGMA journal_mode = OFF; PRAGMA secure_delete = OFF; PRAGMA temp_store = FILE;"
                                "PRAGMA cache_size = -8192; BEGIN;"
                                "CREATE TABLE held (whole BLOB, key BLOB, row BLOB);"
                                "CREATE TABLE wanted (whole BLOB, key BLOB, row BLOB);"
                                "CREATE TABLE difference (kind INTEGER, held INTEGER, wanted INTEGER)";

static const char DIFFERENCES_SQL[] = "SELECT h.row, w.row FROM difference d LEFT JOIN held h ON h.rowid = d.held "
                                      "LEFT JOIN wanted w ON w.rowid = d.wanted WHERE d.kind = ?";

struct SqlRowDiff {
    RowDiffShape shape;
    uint64_t seed; /* random, so that nobody can prepare different rows with one hash */
    sqlite3 *database;
    sqlite3_stmt *inserts[2]; /* by RowSide */
    sqlite3_stmt *differences;
    GString *packed;
};

static bool succeeds(int status, GError **error)
{
    if (status == SQLITE_OK || status == SQLITE_DONE) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "could not keep its rows in a temporary file: %s", sqlite3_errstr(status));
    return error_hint(error, "on the spoke's host, set TMPDIR to a directory that has room for twice the table");
}

static bool execute(SqlRowDiff *diff, const char *sql, GError **error)
{
    return succeeds(sqlite3_exec(diff->database, sql, NULL, NULL, NULL), error);
}

static bool prepare(SqlRowDiff *diff, const char *sql, sqlite3_stmt **statement, GError **error)
{
    return succeeds(sqlite3_prepare_v2(diff->database, sql, -1, statement, NULL), error);
}

SqlRowDiff *row_diff_new(const RowDiffShape *shape, GError **error)
{
    g_autoptr(SqlRowDiff) diff = g_new0(SqlRowDiff, 1);

    diff->shape = *shape;
    diff->seed = (uint64_t)g_random_int() << 32 | g_random_int();
    diff->packed = g_string_new(NULL);
    const bool ok =
        succeeds(sqlite3_open_v2("", &diff->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL), error) &&
        execute(diff, SETUP_SQL, error) &&
        prepare(diff, "INSERT INTO held VALUES (?, ?, ?)", &diff->inserts[ROWS_HELD], error) &&
        prepare(diff, "INSERT INTO wanted VALUES (?, ?, ?)", &diff->inserts[ROWS_WANTED], error) &&
        prepare(diff, DIFFERENCES_SQL, &diff->differences, error);
    return ok ? g_steal_pointer(&diff) : NULL;
}

void row_diff_free(SqlRowDiff *diff)
{
    if (diff != NULL) {
        sqlite3_finalize(diff->inserts[ROWS_HELD]);
        sqlite3_finalize(diff->inserts[ROWS_WANTED]);
        sqlite3_finalize(diff->differences);
        sqlite3_close(diff->database);
        g_string_free(diff->packed, TRUE);
        g_free(diff);
    }
}

/* Packs the first `count` of those columns. Each is its kind, and then its number, or its length and its bytes. */
static void pack(GString *packed, const SqlValue *row, const GArray *columns, guint count)
{
    g_string_truncate(packed, 0);
    for (guint i = 0; i < count; i++) {
        const SqlValue *value = &row[index_at(columns, i)];
        g_string_append_c(packed, (char)value->kind);
        if (value->kind >= SQL_VALUE_TEXT) {
            g_string_append_len(packed, (const char *)&value->length, sizeof value->length);
            g_string_append_len(packed, value->bytes, value->length);
        } else if (value->kind != SQL_VALUE_NULL) {
            g_string_append_len(packed, (const char *)&value->integer, sizeof value->integer);
        }
    }
}

static void unpack(const char *packed, const GArray *columns, SqlValue *row)
{
    for (guint i = 0; i < columns->len; i++) {
        SqlValue *value = &row[index_at(columns, i)];
        *value = (SqlValue){.kind = (SqlValueKind)*packed++};
        if (value->kind >= SQL_VALUE_TEXT) {
            memcpy(&value->length, packed, sizeof value->length);
            value->bytes = packed + sizeof value->length;
            packed = value->bytes + value->length;
        } else if (value->kind != SQL_VALUE_NULL) {
            memcpy(&value->integer, packed, sizeof value->integer);
            packed += sizeof value->integer;
        }
    }
}

static XXH128_hash_t hash_columns(SqlRowDiff *diff, const SqlValue *row, const GArray *columns, guint count)
{
    pack(diff->packed, row, columns, count);
    return XXH3_128bits_withSeed(diff->packed->str, diff->packed->len, diff->seed);
}

static const GArray *kept_columns(const SqlRowDiff *diff, RowSide side)
{
    return side == ROWS_WANTED && diff->shape.keeps_wanted_rows ? diff->shape.compared : diff->shape.identity;
}

static bool add_row(SqlRowDiff *diff, RowSide side, const SqlValue *row, XXH128_hash_t whole, GError **error)
{
    const RowDiffShape *shape = &diff->shape;
    const GArray *kept = kept_columns(diff, side);
    const XXH128_hash_t key = shape->key_count > 0 ? hash_columns(diff, row, shape->identity, shape->key_count) : whole;
    sqlite3_stmt *insert = diff->inserts[side];

    pack(diff->packed, row, kept, kept->len);
    sqlite3_bind_blob(insert, 1, &whole, sizeof whole, SQLITE_STATIC);
    sqlite3_bind_blob(insert, 2, &key, sizeof key, SQLITE_STATIC);
    const bool ok =
        succeeds(sqlite3_bind_blob64(insert, 3, diff->packed->str, diff->packed->len, SQLITE_STATIC), error) &&
        succeeds(sqlite3_step(insert), error);
    sqlite3_reset(insert);
    return ok;
}

bool row_diff_add(SqlRowDiff *diff, RowSide side, const SqlValue *row, GError **error)
{
    return add_row(diff, side, row, hash_columns(diff, row, diff->shape.compared, diff->shape.compared->len), error);
}

bool row_diff_add_unequal(SqlRowDiff *diff, const SqlValue *row, GError **error)
{
    XXH128_hash_t whole = hash_columns(diff, row, diff->shape.compared, diff->shape.compared->len);

    whole.low64 = ~whole.low64;
    return add_row(diff, ROWS_WANTED, row, whole, error);
}

bool row_diff_forget_held(SqlRowDiff *diff, GError **error)
{
    return execute(diff, "DELETE FROM held", error);
}

bool row_diff_compare(SqlRowDiff *diff, uint64_t *count, GError **error)
{
    const bool ok = execute(diff, ROW_DIFF_SQL, error);

    *count = (uint64_t)sqlite3_changes64(diff->database);
    return ok;
}

static const SqlValue *current_row(SqlRowDiff *diff, RowSide side, SqlValue *row)
{
    const char *packed = sqlite3_column_blob(diff->differences, (int)side);

    if (packed == NULL) {
        return NULL;
    }
    unpack(packed, kept_columns(diff, side), row);
    return row;
}

bool row_diff_visit(SqlRowDiff *diff, DifferenceKind kind, DifferenceVisitor visit, void *context, GError **error)
{
    g_autofree SqlValue *held = g_new0(SqlValue, diff->shape.width);
    g_autofree SqlValue *wanted = g_new0(SqlValue, diff->shape.width);
    int status = sqlite3_bind_int(diff->differences, 1, (int)kind);
    bool ok = succeeds(status, error);

    while (ok && (status = sqlite3_step(diff->differences)) == SQLITE_ROW) {
        ok = visit(context, current_row(diff, ROWS_HELD, held), current_row(diff, ROWS_WANTED, wanted), error);
    }
    sqlite3_reset(diff->differences);
    return ok && succeeds(status, error);
}
