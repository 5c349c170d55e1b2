#include "target/postgres/write/write_batch.h"

#include "target/postgres/state/restore_guard.h"
#include "target/postgres/write/bulk_insert.h"

/* COPY is faster per row, but cannot be pipelined. So it is used only from this many rows. */
enum {
    COPY_FROM_ROWS = 64
};

typedef struct {
    Target *target;
    const WriteLabel *label;
} BatchWriter;

static bool send_labelled(Target *target, Statement statement, const WriteLabel *label, GError **error)
{
    statement.subject = label->subject;
    statement.detail = label->detail;
    statement.hint = label->hint;
    statement.value_hint = label->value_hint;
    statement.tag = (StatementTag){label->change.sequence, label->change.table, label->change.has_savepoint};
    return pg_send(target, &statement, error);
}

static bool copy_effects(Target *target, const PgRelation *relation, const GPtrArray *effects, GError **error)
{
    g_auto(BulkInsert) insert = {0};
    bool ok = bulk_insert_start(&insert, target, relation, INTO_ANY_TABLE, error);

    for (guint i = 0; ok && i < effects->len; i++) {
        ok = bulk_insert_add(&insert, ((const Effect *)effects->pdata[i])->row, error);
    }
    return ok && bulk_insert_end(&insert, error);
}

static bool write_effects(void *context, const GPtrArray *effects, GError **error)
{
    const BatchWriter *writer = context;
    const Effect *first = effects->pdata[0];
    const PgRelation *relation = pg_relation(first->owner->target_table);
    PgTarget *pg = pg_target(writer->target);

    if (first->kind == RECORD_INSERT && effects->len >= COPY_FROM_ROWS && relation->mapping == NULL) {
        return copy_effects(writer->target, relation, effects, error);
    }
    pg->batch_sql = pg->batch_sql != NULL ? pg->batch_sql : batch_sql_new();
    return send_labelled(writer->target, batch_sql_build(pg->batch_sql, effects), writer->label, error);
}

bool write_batch(Target *target, const Batch *batch, BatchPart part, const WriteLabel *label, GError **error)
{
    const GPtrArray *batches = batch_tables(batch);
    g_autoptr(GPtrArray) tables = g_ptr_array_sized_new(batches->len);

    for (guint i = 0; i < batches->len; i++) {
        g_ptr_array_add(tables, (void *)((const TableBatch *)batches->pdata[i])->target_table->table);
    }
    return pg_begin_writing(target, tables, error) &&
           batch_visit(batch, part, write_effects, &(BatchWriter){target, label}, error);
}

/* It is usually a DELETE. A TRUNCATE would wait for every reader, fail for a foreign key, and show a reader with an
 * older snapshot an empty table. It is used only where the table's triggers should see what the source's saw. */
bool write_truncate(Target *target, const TargetTable *target_table, Cursor condition, const WriteLabel *label,
                    GError **error)
{
    const PgRelation *relation = pg_relation(target_table);
    const bool is_whole = cursor_left(&condition) == 0;
    const bool truncates = is_whole && target_table->keeps_order && !relation->is_referenced;
    g_autofree char *sql =
        g_strdup_printf("%s %s%s%s%.*s", truncates ? "TRUNCATE" : "DELETE FROM", relation->only, relation->name,
                        is_whole ? "" : " WHERE ", (int)cursor_left(&condition), (const char *)condition.at);

    return pg_begin_writing(target, &(GPtrArray){(void **)&target_table->table, 1}, error) &&
           send_labelled(target, (Statement){.sql = sql, .rows = ANY_ROWS}, label, error) &&
           (!truncates || restore_guard_expect_new_file(target, target_table->table->label, error));
}
