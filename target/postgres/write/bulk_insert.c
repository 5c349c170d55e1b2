#include "target/postgres/write/bulk_insert.h"

#include "postgres/client/copy.h"

#include <inttypes.h>

enum {
    MAPPED_BYTES = 256 << 10, /* of records, for one statement */
    BATCH_BYTES = 4 << 20
};

/* COPY cannot have an empty list of columns: without a list, it expects all of the target's. */
static bool uses_copy(const BulkInsert *insert)
{
    return insert->relation->written->len > 0 && insert->relation->mapping == NULL;
}

static bool send_batch(BulkInsert *insert, GError **error)
{
    const GPtrArray *tables = batch_tables(insert->batch);
    Pipeline *pipeline = pg_target(insert->target)->pipeline;

    if (tables->len == 0) {
        return true;
    }
    Statement statement = batch_sql_build(insert->builder, ((const TableBatch *)tables->pdata[0])->effects);
    statement.subject = "INSERT";
    const bool sent = pipeline_send(pipeline, &statement, error) && pipeline_drain(pipeline, error) != NULL;
    batch_clear(insert->batch);
    if (!sent) {
        pipeline_recover(pipeline, NULL);
    }
    return sent;
}

static bool send_records(BulkInsert *insert, GError **error)
{
    g_autoptr(GBytes) records = g_string_free_to_bytes(insert->lines);
    g_autofree Change *change = g_new(Change, 1);
    Cursor rest = cursor_over_bytes(records);
    Record record;

    insert->lines = g_string_new(NULL);
    while (cursor_left(&rest) > 0) {
        if (!record_read(&rest, &record, error) ||
            !record_read_change(&record, insert->relation->base.table, change, error) ||
            (batch_is_full(insert->batch) && !send_batch(insert, error))) {
            return false;
        }
        batch_add(insert->batch, &insert->relation->base, RECORD_INSERT, change, records);
    }
    return send_batch(insert, error);
}

bool bulk_insert_start(BulkInsert *insert, Target *target, const PgRelation *relation, InsertMode mode, GError **error)
{
    g_autofree char *columns = relation_column_list(relation, relation->written, "");
    g_autofree char *sql = g_strdup_printf("COPY %s (%s) FROM STDIN (ENCODING %s%s)", relation->name, columns,
                                           relation->encoding, mode == INTO_NEW_TABLE ? ", FREEZE" : "");

    *insert = (BulkInsert){.target = target, .relation = relation, .lines = g_string_new(NULL)};
    if (relation->mapping != NULL) {
        insert->batch = batch_new(BATCH_BYTES);
        insert->builder = batch_sql_new();
    }
    return !uses_copy(insert) || pg_execute(target, sql, NULL, error);
}

bool bulk_insert_add(BulkInsert *insert, const Value *row, GError **error)
{
    const GArray *written = insert->relation->written;

    insert->rows++;
    if (insert->batch != NULL) {
        record_write_row(insert->lines, RECORD_INSERT, 0, row, insert->relation->base.table->n_columns);
        return insert->lines->len < MAPPED_BYTES || send_records(insert, error);
    }
    if (!uses_copy(insert)) {
        return true;
    }
    copy_format_row(insert->lines, row, (const uint32_t *)(void *)written->data, written->len);
    return copy_send(pg_database(insert->target), insert->lines, error);
}

bool bulk_insert_end(BulkInsert *insert, GError **error)
{
    if (insert->batch != NULL) {
        return send_records(insert, error);
    }
    if (uses_copy(insert)) {
        return copy_end(pg_database(insert->target), insert->lines, insert->rows, error);
    }
    g_autofree char *sql = g_strdup_printf("INSERT INTO %s SELECT FROM generate_series(1, %" PRIu64 ")",
                                           insert->relation->name, insert->rows);
    return pg_execute(insert->target, sql, NULL, error);
}

void bulk_insert_abort(BulkInsert *insert)
{
    g_autoptr(GError) ignored = NULL;

    if (insert->lines != NULL && uses_copy(insert)) {
        bulk_insert_end(insert, &ignored);
    }
}

void bulk_insert_clear(BulkInsert *insert)
{
    if (insert->lines != NULL) {
        g_string_free(insert->lines, TRUE);
    }
    g_clear_pointer(&insert->batch, batch_free);
    g_clear_pointer(&insert->builder, batch_sql_free);
    *insert = (BulkInsert){0};
}
