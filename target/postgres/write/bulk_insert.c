#include "target/postgres/write/bulk_insert.h"

#include "postgres/client/copy.h"

#include <inttypes.h>

enum {
    MAPPED_BYTES = 256 << 10, /* of records, for one statement */
    BATCH_BYTES = 4 << 20
};

/* COPY has no way to name no columns, and would take all of the target's. */
static bool uses_copy(const BulkInsert *insert_job)
{
    return insert_job->relation->written->len > 0 && insert_job->relation->mapping == NULL;
}

static bool send_batch(BulkInsert *insert_job, GError **error)
{
    const GPtrArray *tables = batch_tables(insert_job->batch);
    Pipeline *pipeline = insert_job->target->pipeline;

    if (tables->len == 0) {
        return true;
    }
    Statement insert = batch_sql_build(insert_job->builder, ((const TableBatch *)tables->pdata[0])->effects);
    insert.subject = "INSERT";
    const bool sent = pipeline_send(pipeline, &insert, error) && pipeline_drain(pipeline, error) != NULL;
    batch_clear(insert_job->batch);
    if (!sent) {
        pipeline_recover(pipeline, NULL);
    }
    return sent;
}

static bool send_records(BulkInsert *insert_job, GError **error)
{
    g_autoptr(GBytes) records = g_string_free_to_bytes(insert_job->lines);
    g_autofree Change *change = g_new(Change, 1);
    Cursor rest = cursor_over_bytes(records);
    Record record;

    insert_job->lines = g_string_new(NULL);
    while (cursor_left(&rest) > 0) {
        if (!record_read(&rest, &record, error) ||
            !record_read_change(&record, insert_job->relation->table, change, error) ||
            (batch_is_full(insert_job->batch) && !send_batch(insert_job, error))) {
            return false;
        }
        batch_add(insert_job->batch, insert_job->relation, RECORD_INSERT, change, records);
    }
    return send_batch(insert_job, error);
}

bool bulk_insert_start(BulkInsert *insert_job, Target *target, const PgRelation *relation, InsertMode mode,
                       GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);

    bulk_insert_clear(insert_job);
    *insert_job = (BulkInsert){.target = target, .relation = relation, .lines = g_string_new(NULL)};
    if (relation->mapping != NULL) {
        insert_job->batch = batch_new(BATCH_BYTES);
        insert_job->builder = batch_sql_new();
    }
    g_string_printf(sql, "COPY %s (", relation->name);
    for (guint i = 0; i < relation->written->len; i++) {
        g_string_append_printf(sql, "%s%s", i > 0 ? ", " : "", relation->columns[index_at(relation->written, i)].name);
    }
    g_string_append_printf(sql, ") FROM STDIN (ENCODING %s%s)", relation->encoding,
                           mode == INTO_NEW_TABLE ? ", FREEZE" : "");
    return !uses_copy(insert_job) || pg_execute(target, sql->str, NULL, error);
}

bool bulk_insert_add(BulkInsert *insert_job, const Value *row, GError **error)
{
    const GArray *written = insert_job->relation->written;

    insert_job->rows++;
    if (insert_job->batch != NULL) {
        record_write_row(insert_job->lines, RECORD_INSERT, 0, row, insert_job->relation->table->n_columns);
        return insert_job->lines->len < MAPPED_BYTES || send_records(insert_job, error);
    }
    if (!uses_copy(insert_job)) {
        return true;
    }
    copy_format_row(insert_job->lines, row, (const uint32_t *)(void *)written->data, written->len);
    return copy_send(insert_job->target->database, insert_job->lines, error);
}

bool bulk_insert_end(BulkInsert *insert_job, GError **error)
{
    if (insert_job->batch != NULL) {
        return send_records(insert_job, error);
    }
    if (uses_copy(insert_job)) {
        return copy_end(insert_job->target->database, insert_job->lines, insert_job->rows, error);
    }
    g_autofree char *sql = g_strdup_printf("INSERT INTO %s SELECT FROM generate_series(1, %" PRIu64 ")",
                                           insert_job->relation->name, insert_job->rows);
    return pg_execute(insert_job->target, sql, NULL, error);
}

void bulk_insert_clear(BulkInsert *insert_job)
{
    if (insert_job->lines != NULL) {
        g_string_free(insert_job->lines, TRUE);
    }
    g_clear_pointer(&insert_job->batch, batch_free);
    g_clear_pointer(&insert_job->builder, batch_sql_free);
    *insert_job = (BulkInsert){0};
}
