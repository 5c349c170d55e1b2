#include "target/sql/verify/sql_compare.h"

#include "base/sqlstate.h"
#include "proto/message.h"
#include "target/error_hints.h"
#include "target/sql/verify/row_diff.h"
#include "target/sql/verify/sample_keys.h"
#include "target/sql/verify/sql_scan.h"
#include "target/sql/write/sql_rows.h"

enum {
    SCRATCH_BYTES = 4096,
    /* If the target has a key twice, the first round may delete the row that was right. */
    REPAIR_ROUNDS = 2,
};

typedef struct {
    RowSink sink;
    CompareRequest request;
    SqlTarget *target;
    const SqlTable *table;
    SqlRowDiff *diff;
    uint64_t differences;
    GError *refusal;  /* of the first of the source's rows that the target cannot hold */
    SqlValue *values; /* for one row, or one identity */
    GStringChunk *scratch;
} SqlComparison;

static guint shown_columns(const SqlTable *table)
{
    return table->base.key_count > 0 ? table->base.key_count : table->base.identity->len;
}

/* The row is missing or changed. Its values serve only to pair it by its key, and to name it. */
static bool add_refused(SqlComparison *comparison, const Value *row, GError **refusal, GError **error)
{
    const SqlTable *table = comparison->table;
    SqlValue *values = comparison->values;

    for (guint i = 0; i < table->written->len; i++) {
        const uint32_t index = index_at(table->written, i);
        const Value *value = &row[index];
        if (!sql_codec_encode(table->columns[index].codec, value, &values[index], comparison->scratch,
                              &(const char *){NULL}, NULL)) {
            values[index] = (SqlValue){value->kind == VALUE_TEXT ? SQL_VALUE_TEXT : SQL_VALUE_NULL, value->length,
                                       .bytes = value->text};
        }
    }
    if (comparison->refusal == NULL) {
        g_autofree char *key = sample_key_text(values, table->base.identity, shown_columns(table));
        comparison->refusal = g_steal_pointer(refusal);
        error_prefix(&comparison->refusal, ": ");
        error_prefix_values(&comparison->refusal, " %s", key);
        error_prefix(&comparison->refusal, "the target cannot hold the row");
        error_hint(&comparison->refusal, UNFIT_VALUE_HINT "; then repair again");
    }
    return row_diff_add_unequal(comparison->diff, values, error);
}

static bool add_wanted(RowSink *sink, const Value *row, GError **error)
{
    SqlComparison *comparison = (SqlComparison *)sink;
    g_autoptr(GError) failure = NULL;

    g_string_chunk_clear(comparison->scratch);
    comparison->request.result->rows++;
    if (sql_row_encode(comparison->target, comparison->table, row, comparison->values, comparison->scratch, &failure)) {
        return row_diff_add(comparison->diff, ROWS_WANTED, comparison->values, error);
    }
    return error_is(failure, ERROR_CONFLICT) ? add_refused(comparison, row, &failure, error)
                                             : error_pass(error, &failure);
}

static bool add_held(void *diff, const SqlValue *row, GError **error)
{
    return row_diff_add(diff, ROWS_HELD, row, error);
}

static bool find_differences(SqlComparison *comparison, GError **error)
{
    RowSelection *selection = comparison->request.selection;

    return row_diff_forget_held(comparison->diff, error) &&
           (selection != NULL
                ? sql_read_selected_rows(comparison->target, comparison->table, selection, add_held, comparison->diff,
                                         error)
                : sql_read_rows(comparison->target, comparison->table, add_held, comparison->diff, error)) &&
           row_diff_compare(comparison->diff, &comparison->differences, error);
}

typedef struct {
    const SqlComparison *comparison;
    uint64_t rows;
    GPtrArray *keys;
} Tally;

static bool tally_row(void *context, const SqlValue *held, const SqlValue *wanted, GError **error G_GNUC_UNUSED)
{
    Tally *tally = context;
    const SqlTable *table = tally->comparison->table;

    tally->rows++;
    sample_keys_add(tally->keys,
                    sample_key_text(held != NULL ? held : wanted, table->base.identity, shown_columns(table)),
                    tally->comparison->request.sample_keys);
    return true;
}

static bool report_kind(const SqlComparison *comparison, DifferenceKind kind, Pb__Discrepancy **found, GError **error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    Tally tally = {comparison, .keys = keys};

    if (!row_diff_visit(comparison->diff, kind, tally_row, &tally, error)) {
        return false;
    }
    if (tally.rows > 0) {
        *found = MESSAGE_NEW(discrepancy);
        (*found)->rows = tally.rows;
        for (guint i = 0; i < keys->len; i++) {
            MESSAGE_APPEND(*found, keys, g_strdup(keys->pdata[i]));
        }
    }
    return true;
}

static bool report(const SqlComparison *comparison, GError **error)
{
    const TargetTable *table = &comparison->table->base;
    Pb__TableComparison *result = comparison->request.result;

    for (guint i = 0; comparison->request.sample_keys > 0 && i < shown_columns(comparison->table); i++) {
        MESSAGE_APPEND(result, key, g_strdup(table->table->columns[index_at(table->identity, i)]->name));
    }
    return report_kind(comparison, DIFFERENCE_MISSING, &result->missing, error) &&
           report_kind(comparison, DIFFERENCE_EXTRA, &result->extra, error) &&
           report_kind(comparison, DIFFERENCE_CHANGED, &result->changed, error);
}

typedef struct {
    SqlComparison *comparison;
    RecordKind action;
    SqlRows *rows;
} RepairStep;

static bool write_row(void *context, const SqlValue *held, const SqlValue *wanted, GError **error)
{
    RepairStep *step = context;
    const GArray *columns = step->comparison->table->base.identity;
    SqlValue *identity = step->action != RECORD_INSERT ? step->comparison->values : NULL;

    for (guint i = 0; identity != NULL && i < columns->len; i++) {
        identity[i] = held[index_at(columns, i)];
    }
    return sql_rows_add(step->rows, identity, step->action != RECORD_DELETE ? wanted : NULL, error);
}

static bool write_kind(SqlComparison *comparison, DifferenceKind kind, RecordKind action, GError **error)
{
    g_autoptr(SqlRows) rows = sql_rows_new(comparison->target, comparison->table, action);
    RepairStep step = {comparison, action, rows};

    return row_diff_visit(comparison->diff, kind, write_row, &step, error) && sql_rows_flush(rows, error);
}

/* Tries updates first, because they keep the columns that only the target has. They cannot swap unique values. */
static bool write_changed(SqlComparison *comparison, GError **error)
{
    SqlConnection *connection = comparison->target->connection;
    g_autoptr(GError) failure = NULL;

    if (!sql_savepoint(connection, SAVEPOINT_SET, error)) {
        return false;
    }
    if (write_kind(comparison, DIFFERENCE_CHANGED, RECORD_UPDATE, &failure)) {
        return sql_savepoint(connection, SAVEPOINT_RELEASE, error);
    }
    if (!error_is(failure, ERROR_CONFLICT) || connection->is_aborted) {
        return error_pass(error, &failure);
    }
    return sql_savepoint(connection, SAVEPOINT_ROLL_BACK, error) &&
           write_kind(comparison, DIFFERENCE_CHANGED, RECORD_DELETE, error) &&
           write_kind(comparison, DIFFERENCE_CHANGED, RECORD_INSERT, error);
}

/* Deletes come first, so that their keys are free for the other rows. */
static bool repair(SqlComparison *comparison, GError **error)
{
    if (comparison->refusal != NULL) {
        return error_copy(error, comparison->refusal);
    }
    for (int round = 0; round < REPAIR_ROUNDS && comparison->differences > 0; round++) {
        if (!sql_target_begin_writing(comparison->target, error) ||
            !write_kind(comparison, DIFFERENCE_EXTRA, RECORD_DELETE, error) || !write_changed(comparison, error) ||
            !write_kind(comparison, DIFFERENCE_MISSING, RECORD_INSERT, error) || !find_differences(comparison, error)) {
            return false;
        }
    }
    return comparison->differences == 0 || target_refuse_unrepaired(error);
}

static bool finish(RowSink *sink, GError **error)
{
    SqlComparison *comparison = (SqlComparison *)sink;
    Pb__TableComparison *result = comparison->request.result;

    if (!find_differences(comparison, error) || !report(comparison, error)) {
        return false;
    }
    if (!comparison->request.repairs || comparison->differences == 0) {
        return true;
    }
    result->is_repaired = repair(comparison, error);
    /* The site has stored a value that does not come back as it is, so nothing finds its row. */
    if (!result->is_repaired && comparison->refusal == NULL &&
        sql_failed_with(comparison->target->connection, MISSING_ROW)) {
        g_autofree char *resync =
            resync_command(comparison->target->base.options->spoke, comparison->table->base.table);
        error_hint(error, "copy the table again: %s", resync);
    }
    return result->is_repaired || error_prefix(error, "it cannot be repaired: ");
}

/* Nothing reaches the target before finish(). */
static void abort_rows(RowSink *sink)
{
    ((SqlComparison *)sink)->request.result->rows = 0;
}

static void comparison_free(RowSink *sink)
{
    SqlComparison *comparison = (SqlComparison *)sink;

    row_diff_free(comparison->diff);
    g_clear_error(&comparison->refusal);
    g_string_chunk_free(comparison->scratch);
    g_free(comparison->values);
    g_free(comparison);
}

RowSink *sql_compare(Target *target, const TargetTable *table, const CompareRequest *request, GError **error)
{
    const RowDiffShape shape = {table->table->n_columns, sql_table(table)->written, table->identity, table->key_count,
                                request->repairs};
    SqlRowDiff *diff = row_diff_new(&shape, error);

    if (diff == NULL) {
        return NULL;
    }
    SqlComparison *comparison = g_new(SqlComparison, 1);
    *comparison = (SqlComparison){{add_wanted, finish, abort_rows, comparison_free, NULL},
                                  *request,
                                  sql_target(target),
                                  sql_table(table),
                                  diff,
                                  .values = g_new0(SqlValue, shape.width),
                                  .scratch = g_string_chunk_new(SCRATCH_BYTES)};
    return &comparison->sink;
}
