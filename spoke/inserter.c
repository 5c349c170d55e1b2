#include "spoke/inserter.h"

#include "postgres/copy.h"

#include <inttypes.h>

enum {
    MAPPED_BYTES = 256 << 10, /* of records, for one statement */
    BATCH_BYTES = 4 << 20
};

/* COPY has no way to name no columns, and would take all of the target's. */
static bool uses_copy(const Inserter *inserter)
{
    return inserter->target->written->len > 0 && inserter->target->mapping == NULL;
}

static bool send_batch(Inserter *inserter, GError **error)
{
    const GPtrArray *tables = batch_tables(inserter->batch);
    Pipeline *pipeline = inserter->ledger->pipeline;

    if (tables->len == 0) {
        return true;
    }
    Statement insert = set_sql_build(inserter->builder, ((const TableBatch *)tables->pdata[0])->effects);
    insert.subject = "INSERT";
    const bool sent = pipeline_send(pipeline, &insert, error) && pipeline_drain(pipeline, error) != NULL;
    batch_clear(inserter->batch);
    if (!sent) {
        pipeline_recover(pipeline, NULL);
    }
    return sent;
}

static bool send_records(Inserter *inserter, GError **error)
{
    g_autoptr(GBytes) records = g_string_free_to_bytes(inserter->lines);
    g_autofree Change *change = g_new(Change, 1);
    Cursor rest = cursor_over_bytes(records);
    Record record;

    inserter->lines = g_string_new(NULL);
    while (cursor_left(&rest) > 0) {
        if (!record_read(&rest, &record, error) ||
            !record_read_change(&record, inserter->target->table, change, error) ||
            (batch_is_full(inserter->batch) && !send_batch(inserter, error))) {
            return false;
        }
        batch_add(inserter->batch, inserter->target, RECORD_INSERT, change, records);
    }
    return send_batch(inserter, error);
}

bool inserter_start(Inserter *inserter, Ledger *ledger, const Target *target, InsertMode mode, GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);

    inserter_clear(inserter);
    *inserter = (Inserter){.ledger = ledger, .target = target, .lines = g_string_new(NULL)};
    if (target->mapping != NULL) {
        inserter->batch = batch_new(BATCH_BYTES);
        inserter->builder = set_sql_new();
    }
    g_string_printf(sql, "COPY %s (", target->name);
    for (guint i = 0; i < target->written->len; i++) {
        g_string_append_printf(sql, "%s%s", i > 0 ? ", " : "", target->columns[index_at(target->written, i)].name);
    }
    g_string_append_printf(sql, ") FROM STDIN (ENCODING %s%s)", target->encoding,
                           mode == INTO_NEW_TABLE ? ", FREEZE" : "");
    return !uses_copy(inserter) || ledger_execute(ledger, sql->str, NULL, error);
}

bool inserter_add(Inserter *inserter, const Value *row, GError **error)
{
    const GArray *written = inserter->target->written;

    inserter->rows++;
    if (inserter->batch != NULL) {
        record_write_row(inserter->lines, RECORD_INSERT, 0, row, inserter->target->table->n_columns);
        return inserter->lines->len < MAPPED_BYTES || send_records(inserter, error);
    }
    if (!uses_copy(inserter)) {
        return true;
    }
    copy_format_row(inserter->lines, row, (const uint32_t *)(void *)written->data, written->len);
    return copy_send(inserter->ledger->database, inserter->lines, error);
}

bool inserter_end(Inserter *inserter, GError **error)
{
    if (inserter->batch != NULL) {
        return send_records(inserter, error);
    }
    if (uses_copy(inserter)) {
        return copy_end(inserter->ledger->database, inserter->lines, inserter->rows, error);
    }
    g_autofree char *sql = g_strdup_printf("INSERT INTO %s SELECT FROM generate_series(1, %" PRIu64 ")",
                                           inserter->target->name, inserter->rows);
    return ledger_execute(inserter->ledger, sql, NULL, error);
}

void inserter_clear(Inserter *inserter)
{
    if (inserter->lines != NULL) {
        g_string_free(inserter->lines, TRUE);
    }
    g_clear_pointer(&inserter->batch, batch_free);
    g_clear_pointer(&inserter->builder, set_sql_free);
    *inserter = (Inserter){0};
}
