#include "target/postgres/compare_table.h"

#include "base/text.h"
#include "postgres/client/quote.h"
#include "proto/message.h"
#include "target/postgres/compare_summary.sql.h"
#include "target/postgres/compare_table.sql.h"
#include "target/postgres/scan_table.h"
#include "target/postgres/table/local_rows.h"
#include "target/postgres/write/bulk_insert.h"

#define WANTED "pg_temp.trailhub_wanted"
#define DIFFERENCES "pg_temp.trailhub_differences"
#define SELECTED "pg_temp.trailhub_selected"
#define IS_HELD_ROW "t.tableoid = d.relation AND t.ctid = d.held"

typedef struct {
    RowSink sink;
    CompareRequest request;
    Target *target;
    const PgRelation *relation;
    PgRelation wanted; /* a shallow copy that describes the temporary table; it owns only `written` */
    GArray *compared;  /* indexes of columns */
    GArray *key;       /* indexes of the columns that identify a row */
    BulkInsert insert;
} RowComparison;

static bool G_GNUC_PRINTF(3, 4) execute(const RowComparison *comparison, GError **error, const char *format, ...)
{
    FORMAT_ARGUMENTS(sql, g_strdup_vprintf);

    return pg_execute(comparison->target, sql, NULL, error);
}

static bool create_tables(const RowComparison *comparison, GError **error)
{
    const PgRelation *relation = comparison->relation;
    Database *database = pg_database(comparison->target);
    g_autofree char *columns = relation_column_list(relation, comparison->wanted.written, "");
    g_autofree char *name = quoted_identifier(PQdb(database->connection));
    g_autofree char *privilege = g_strconcat("TEMPORARY ON DATABASE ", name, NULL);

    return execute(comparison, error,
                   "CREATE TEMPORARY TABLE " WANTED " ON COMMIT DROP AS SELECT %s FROM %s%s WITH NO DATA; "
                   "CREATE TEMPORARY TABLE " SELECTED " (relation oid, place tid) ON COMMIT DROP",
                   columns, relation->only, relation->name) ||
           database_hint_grant(database, privilege, error);
}

static void classify_column(const RowComparison *comparison, uint32_t index)
{
    const PgRelation *relation = comparison->relation;
    bool is_in_key = relation->base.key_count == 0;

    for (guint i = 0; i < relation->base.key_count; i++) {
        is_in_key = is_in_key || index_at(relation->matched, i) == index;
    }
    if (!relation->columns[index].is_skipped) {
        g_array_append_val(comparison->wanted.written, index);
    }
    if (column_is_comparable(&relation->columns[index])) {
        g_array_append_val(comparison->compared, index);
        g_array_append_vals(comparison->key, &index, is_in_key);
    }
}

/* Rows are compared as text, because some types have no =, and the = of others ignores some differences. Without a key,
 * a changed row counts as one missing and one extra row. */
static void append_side(GString *sql, const RowComparison *comparison, bool is_held)
{
    const PgRelation *relation = comparison->relation;
    const bool is_keyless = relation->base.key_count == 0;
    g_autofree char *columns = relation_column_list(relation, comparison->compared, "t.");
    g_autofree char *key = relation_column_list(relation, comparison->key, "t.");

    g_string_append_printf(sql,
                           "SELECT %s AS is_held, t.tableoid AS relation, t.ctid AS place, %s AS pairs,\n"
                           "  sha256(convert_to(ROW(%s)::text, getdatabaseencoding())) AS whole,\n"
                           "  left(ROW(%s)::text, %d) COLLATE \"C\" AS key FROM %s%s t",
                           is_held ? "true" : "false", is_held && is_keyless ? "false" : "true", columns, key,
                           is_keyless ? 200 : INT_MAX, is_held ? relation->only : "",
                           is_held ? relation->name : WANTED);
    if (is_held && comparison->request.selection != NULL) {
        g_string_append(sql, " WHERE (t.tableoid, t.ctid) IN (TABLE " SELECTED ")");
    }
}

static bool select_rows(const RowComparison *comparison, GError **error)
{
    RowSelection *selection = comparison->request.selection;

    return selection == NULL || scan_table_select(comparison->target, comparison->relation, selection, SELECTED, error);
}

static char *difference_query(const RowComparison *comparison)
{
    GString *sql = g_string_new("WITH side AS (");

    append_side(sql, comparison, true);
    g_string_append(sql, " UNION ALL ");
    append_side(sql, comparison, false);
    g_string_append_printf(sql, "),\n%s", COMPARE_TABLE_SQL);
    return g_string_free(sql, FALSE);
}

static bool find_rows(RowComparison *comparison, GError **error)
{
    Pb__TableComparison *found = comparison->request.result;
    const unsigned samples = comparison->request.sample_keys;
    Pb__Discrepancy **const kinds[] = {&found->missing, &found->extra, &found->changed};
    g_autofree char *query = difference_query(comparison);
    g_autoptr(PGresult) summary =
        execute(comparison, error, "CREATE TEMPORARY TABLE " DIFFERENCES " ON COMMIT DROP AS %s", query)
            ? pg_query(comparison->target, COMPARE_SUMMARY_SQL, PARAMETERS(bigint(samples).text), error)
            : NULL;

    found->rows = comparison->insert.rows;
    for (int row = 0; row < PQntuples(summary); row++) {
        Pb__Discrepancy **kind = kinds[result_integer(summary, row, 0)];
        if (result_integer(summary, row, 1) == 0) {
            continue;
        }
        *kind = *kind != NULL ? *kind : MESSAGE_NEW(discrepancy);
        (*kind)->rows = (uint64_t)result_integer(summary, row, 1);
        if (!PQgetisnull(summary, row, 2)) {
            MESSAGE_APPEND(*kind, keys, result_bytes(summary, row, 2));
        }
    }
    for (guint i = 0; samples > 0 && i < comparison->key->len; i++) {
        MESSAGE_APPEND(found, key, g_strdup(comparison->relation->columns[index_at(comparison->key, i)].bare_name));
    }
    return summary != NULL;
}

static bool update_changed(const RowComparison *comparison, GError **error)
{
    const PgRelation *relation = comparison->relation;
    g_autoptr(GArray) settable = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (guint i = 0; i < relation->written->len; i++) {
        if (!relation->columns[index_at(relation->written, i)].is_identity) {
            g_array_append_vals(settable, &g_array_index(relation->written, uint32_t, i), 1);
        }
    }
    g_autofree char *columns = relation_column_list(relation, settable, "");
    g_autofree char *values = relation_column_list(relation, settable, "w.");
    return settable->len == 0 || execute(comparison, error,
                                         "UPDATE %s%s t SET (%s) = ROW(%s) FROM " DIFFERENCES " d JOIN " WANTED
                                         " w ON w.ctid = d.wanted WHERE " IS_HELD_ROW,
                                         relation->only, relation->name, columns, values);
}

static bool check_repaired(const RowComparison *comparison, GError **error)
{
    g_autofree char *query = difference_query(comparison);
    g_autofree char *sql = g_strconcat(query, " LIMIT 1", NULL);
    g_autoptr(PGresult) rest = pg_query(comparison->target, sql, NULL, error);

    return rest != NULL && (PQntuples(rest) == 0 || target_refuse_unrepaired(error));
}

/* Deletes come first, so that their keys are free for the other rows. */
static bool write_rows(const RowComparison *comparison, bool updates, GError **error)
{
    const PgRelation *relation = comparison->relation;
    g_autofree char *columns = relation_column_list(relation, relation->written, "");
    g_autofree char *values = relation_column_list(relation, relation->written, "w.");
    g_autofree char *list = relation->written->len > 0 ? g_strdup_printf("(%s)", columns) : g_strdup("");

    return execute(comparison, error, "DELETE FROM %s%s t USING " DIFFERENCES " d WHERE " IS_HELD_ROW "%s",
                   relation->only, relation->name, updates ? " AND d.wanted IS NULL" : "") &&
           (!updates || update_changed(comparison, error)) &&
           execute(comparison, error,
                   "INSERT INTO %s %s OVERRIDING SYSTEM VALUE SELECT %s FROM " DIFFERENCES " d JOIN " WANTED
                   " w ON w.ctid = d.wanted%s",
                   relation->name, list, values, updates ? " WHERE d.held IS NULL" : "") &&
           select_rows(comparison, error) && check_repaired(comparison, error);
}

/* Tries updates first, because they keep the columns that only the target has. They cannot swap unique values or set an
 * identity column, so the second try deletes and inserts. */
static bool repair_rows(RowComparison *comparison, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (!execute(comparison, error, "ANALYZE " DIFFERENCES "; SAVEPOINT repair")) {
        return false;
    }
    if (write_rows(comparison, true, &failure)) {
        return true;
    }
    return error_is(failure, ERROR_CONFLICT)
               ? execute(comparison, error, "ROLLBACK TO repair") && write_rows(comparison, false, error)
               : error_pass(error, &failure);
}

static bool add_row(RowSink *sink, const Value *row, GError **error)
{
    RowComparison *comparison = (RowComparison *)sink;

    return relation_check_row(comparison->target, &comparison->relation->base, row, error) &&
           bulk_insert_add(&comparison->insert, row, error);
}

static bool finish(RowSink *sink, GError **error)
{
    RowComparison *comparison = (RowComparison *)sink;
    Pb__TableComparison *found = comparison->request.result;

    if (!bulk_insert_end(&comparison->insert, error) || !select_rows(comparison, error) ||
        !find_rows(comparison, error)) {
        return false;
    }
    if (comparison->request.repairs && (found->missing != NULL || found->extra != NULL || found->changed != NULL) &&
        !(found->is_repaired = repair_rows(comparison, error))) {
        return error_prefix(error, "it cannot be repaired: ");
    }
    /* A load may compare another table in the same transaction. */
    return execute(comparison, error, "DROP TABLE " WANTED ", " SELECTED ", " DIFFERENCES);
}

static void abort_rows(RowSink *sink)
{
    bulk_insert_abort(&((RowComparison *)sink)->insert);
}

static void comparison_free(RowSink *sink)
{
    RowComparison *comparison = (RowComparison *)sink;

    bulk_insert_clear(&comparison->insert);
    g_array_unref(comparison->wanted.written);
    g_array_unref(comparison->compared);
    g_array_unref(comparison->key);
    g_free(comparison);
}

RowSink *compare_table(Target *target, const TargetTable *target_table, const CompareRequest *request, GError **error)
{
    const PgRelation *relation = pg_relation(target_table);
    RowComparison *comparison = g_new(RowComparison, 1);

    *comparison = (RowComparison){{add_row, finish, abort_rows, comparison_free, NULL},
                                  *request,
                                  target,
                                  relation,
                                  *relation,
                                  g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                                  .key = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    comparison->wanted.name = WANTED;
    comparison->wanted.written = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < relation_width(relation); i++) {
        classify_column(comparison, i);
    }
    if (!pg_begin(target, error) || !local_rows_check_children(target, relation, error) ||
        !create_tables(comparison, error) ||
        !bulk_insert_start(&comparison->insert, target, &comparison->wanted, INTO_ANY_TABLE, error)) {
        comparison_free(&comparison->sink);
        return NULL;
    }
    return &comparison->sink;
}
