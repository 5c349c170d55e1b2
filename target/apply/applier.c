#include "target/apply/applier.h"

#include "base/text.h"
#include "target/hints.h"
#include "target/postgres/state/restore_guard.h"
#include "target/postgres/write/batch_sql.h"
#include "target/postgres/write/bulk_insert.h"

#define SKIP_HINT "or pass over this transaction: trailhub skip "

/* COPY is faster by the row, but cannot be pipelined. */
enum {
    COPY_FROM_ROWS = 64
};

enum {
    SHOWN_COLUMNS = 8,
    SHOWN_BYTES = 60
};

struct Applier {
    Target *target;
    Batch *batch;
    Batch *single; /* for a change that goes alone */
    BatchSql *builder;
    GPtrArray *effects;
    bool was_full;
    Change change;
};

/* How to name a statement in an error. */
typedef struct {
    char *subject;
    char *detail;
    char *hint;
    char *value_hint;
    StatementTag tag;
} Naming;

static const Naming BATCH_NAMING = {.subject = "a batch"};

static void naming_clear(Naming *naming)
{
    g_free(naming->subject);
    g_free(naming->detail);
    g_free(naming->hint);
    g_free(naming->value_hint);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Naming, naming_clear)

Applier *applier_new(Target *target, size_t batch_bytes)
{
    Applier *applier = g_new0(Applier, 1);

    applier->target = target;
    applier->batch = batch_new(batch_bytes);
    applier->single = batch_new(1);
    applier->builder = batch_sql_new();
    applier->effects = g_ptr_array_new();
    return applier;
}

void applier_set_ledger(Applier *applier, Target *target)
{
    applier->target = target;
}

void applier_free(Applier *applier)
{
    g_ptr_array_unref(applier->effects);
    batch_sql_free(applier->builder);
    batch_free(applier->single);
    batch_free(applier->batch);
    g_free(applier);
}

static bool send_statement(Applier *applier, Statement statement, const Naming *naming, GError **error)
{
    statement.subject = naming->subject;
    statement.detail = naming->detail;
    statement.hint = naming->hint;
    statement.value_hint = naming->value_hint;
    statement.tag = naming->tag;
    return pipeline_send(applier->target->pipeline, &statement, error);
}

static bool copy_effects(Applier *applier, const PgRelation *relation, GError **error)
{
    g_auto(BulkInsert) insert_job = {0};
    bool copied = bulk_insert_start(&insert_job, applier->target, relation, INTO_ANY_TABLE, error);

    for (guint i = 0; copied && i < applier->effects->len; i++) {
        copied = bulk_insert_add(&insert_job, ((const Effect *)applier->effects->pdata[i])->row, error);
    }
    return copied && bulk_insert_end(&insert_job, error);
}

static bool send_effects(Applier *applier, const TableBatch *table, RecordKind kind, const Naming *naming,
                         GError **error)
{
    if (kind == RECORD_INSERT && applier->effects->len >= COPY_FROM_ROWS && table->relation->mapping == NULL) {
        return copy_effects(applier, table->relation, error);
    }
    for (guint start = 0; start < applier->effects->len;) {
        const GPtrArray alike = {applier->effects->pdata + start, batch_count_alike(applier->effects, start)};
        if (!send_statement(applier, batch_sql_build(applier->builder, &alike), naming, error)) {
            return false;
        }
        start += alike.len;
    }
    return true;
}

static bool begin_writing(const Applier *applier, const GPtrArray *batches, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_sized_new(batches->len);

    for (guint i = 0; i < batches->len; i++) {
        g_ptr_array_add(tables, (void *)((const TableBatch *)batches->pdata[i])->relation->table);
    }
    return pg_begin_writing(applier->target, tables, error);
}

static bool send_part(Applier *applier, const Batch *batch, bool is_deferred, const Naming *naming, GError **error)
{
    /* Keys that are given up come free before others take them. */
    static const RecordKind order[] = {RECORD_DELETE, RECORD_UPDATE, RECORD_INSERT};
    const GPtrArray *tables = batch_tables(batch);
    bool sent = tables->len == 0 || begin_writing(applier, tables, error);

    for (size_t step = 0; step < G_N_ELEMENTS(order); step++) {
        for (guint i = 0; sent && i < tables->len; i++) {
            batch_select(tables->pdata[i], order[step], is_deferred, applier->effects);
            sent = send_effects(applier, tables->pdata[i], order[step], naming, error);
        }
    }
    return sent;
}

static bool send_batch(Applier *applier, Batch *batch, const Naming *naming, GError **error)
{
    const bool sent = send_part(applier, batch, false, naming, error);

    batch_clear(batch);
    return sent;
}

bool applier_flush(Applier *applier, GError **error)
{
    return send_batch(applier, applier->batch, &BATCH_NAMING, error);
}

bool applier_send_part(Applier *applier, bool is_deferred, GError **error)
{
    return send_part(applier, applier->batch, is_deferred, &BATCH_NAMING, error);
}

Batch *applier_batch(const Applier *applier)
{
    return applier->batch;
}

void applier_swap_batches(Applier *one, Applier *other)
{
    Batch *batch = one->batch;

    one->batch = other->batch;
    other->batch = batch;
}

bool applier_was_full(Applier *applier)
{
    const bool was_full = applier->was_full;

    applier->was_full = false;
    return was_full;
}

static char *describe_identity(const PgRelation *relation, const Value *row)
{
    const size_t count = relation->table->n_key > 0 ? relation->table->n_key : relation->identity->len;
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < MIN(count, SHOWN_COLUMNS); i++) {
        const uint32_t column = index_at(relation->identity, i);
        const Value *value = &row[column];
        g_string_append_printf(text, "%s%s = %.*s%s", i > 0 ? ", " : " (", relation->table->columns[column]->name,
                               (int)MIN(value->kind == VALUE_TEXT ? value->length : UINT32_MAX, SHOWN_BYTES),
                               value->kind == VALUE_TEXT ? value->text : "NULL",
                               value->length > SHOWN_BYTES ? "..." : "");
    }
    g_string_append(text, count > SHOWN_COLUMNS ? ", ...)" : text->len > 0 ? ")" : "");
    return g_string_free(text, FALSE);
}

static Naming name_change(const Applier *applier, const Incoming *incoming, RecordKind kind, const Change *change)
{
    const PgRelation *relation = incoming->relation;
    const Position *position = incoming->position;
    const char *label = relation->table->label;
    const Value *row = kind == RECORD_INSERT ? change->new_row : change->old_row;
    g_autofree char *command = resync_command(applier->target->spoke, relation->table);

    return (Naming){
        .subject = g_strdup_printf("%s of %s at " LSN_FORMAT, record_verb(kind), label, LSN_ARGUMENTS(position->lsn)),
        .detail = kind != RECORD_TRUNCATE ? describe_identity(relation, row) : NULL,
        .hint = g_strconcat(
            relation->table->key_is_loose ? "if two rows on the source share the key, mend that; else " : "",
            "mend the target, and the spoke goes on from here; or run: trailhub verify --repair ",
            applier->target->spoke, "\nor load it afresh: ", command, "; " SKIP_HINT, applier->target->spoke, NULL),
        /* A repair or a load would bring the same values, and leave no transaction to skip. */
        .value_hint = g_strconcat(
            "mend the target's constraint, column or trigger that refuses it, and run: trailhub wait\n" SKIP_HINT,
            applier->target->spoke, NULL),
        .tag = {position->sequence, incoming->record->table, false},
    };
}

/* TRUNCATE would show a reader with an older snapshot an empty table beside others that are not, wait for every reader,
 * and be refused for a foreign key. It is kept for tables whose triggers should see what the source's saw. */
static bool empty_table(Applier *applier, const Incoming *incoming, GError **error)
{
    const PgRelation *relation = incoming->relation;
    g_auto(Naming) naming = name_change(applier, incoming, RECORD_TRUNCATE, &applier->change);
    const Cursor bounds = incoming->record->body;
    const bool is_whole = cursor_left(&bounds) == 0;
    const bool truncates = is_whole && relation->keeps_order && !relation->is_referenced;
    g_autofree char *sql =
        g_strdup_printf("%s %s%s%s%.*s", truncates ? "TRUNCATE" : "DELETE FROM", relation->only, relation->name,
                        is_whole ? "" : " WHERE ", (int)cursor_left(&bounds), (const char *)bounds.at);

    return applier_flush(applier, error) &&
           pg_begin_writing(applier->target, &(GPtrArray){(void **)&relation->table, 1}, error) &&
           send_statement(applier, (Statement){.sql = sql, .rows = ANY_ROWS}, &naming, error) &&
           (!truncates || restores_expect_new_file(applier->target, relation->table->label, error));
}

bool applier_goes_alone(const PgRelation *relation, ApplyMode mode)
{
    return mode == APPLY_IN_ORDER || relation->keeps_order ||
           (mode == APPLY_INDEXED_IN_ORDER && relation->has_key_index);
}

static bool send_alone(Applier *applier, const Incoming *incoming, RecordKind kind, const Change *change,
                       bool is_guarded, GError **error)
{
    g_auto(Naming) naming = name_change(applier, incoming, kind, change);

    naming.tag.is_guarded = is_guarded;
    batch_add(applier->single, incoming->relation, kind, change, incoming->records);
    ((TableBatch *)batch_tables(applier->single)->pdata[0])->replaces = incoming->replaces;
    return send_batch(applier, applier->single, &naming, error);
}

bool applier_take(Applier *applier, const Incoming *incoming, ApplyMode mode, GError **error)
{
    const PgRelation *relation = incoming->relation;
    const RecordKind kind = incoming->record->kind;
    const Change *change = &applier->change;

    if (kind == RECORD_TRUNCATE) {
        return empty_table(applier, incoming, error);
    }
    if (!record_read_change(incoming->record, relation->table, &applier->change, error) ||
        (kind != RECORD_DELETE && !relation_check_row(relation, change->new_row, error)) ||
        ((mode == APPLY_IN_ORDER || relation->keeps_order) && !applier_flush(applier, error))) {
        return false;
    }
    if (applier_goes_alone(relation, mode)) {
        return send_alone(applier, incoming, kind, change, false, error);
    }
    if (batch_is_full(applier->batch)) {
        applier->was_full = true;
        if (!applier_flush(applier, error)) {
            return false;
        }
    }
    batch_add(applier->batch, relation, kind, change, incoming->records);
    return true;
}

bool applier_try(Applier *applier, const Incoming *incoming, RecordKind kind, const Change *change, GError **refusal,
                 GError **error)
{
    Target *target = applier->target;
    g_autoptr(GError) failure = NULL;

    if (!applier_flush(applier, error) || !pg_begin(target, error) ||
        !pipeline_execute(target->pipeline, "SAVEPOINT change", NULL, error)) {
        return false;
    }
    if (kind != RECORD_DELETE && !relation_check_row(incoming->relation, change->new_row, refusal)) {
        g_strlcpy(target->database->sqlstate, VALUE_TOO_LONG, sizeof target->database->sqlstate);
        return true;
    }
    if (send_alone(applier, incoming, kind, change, true, &failure) &&
        pipeline_drain(target->pipeline, &failure) != NULL) {
        return pipeline_execute(target->pipeline, "RELEASE change", NULL, error);
    }
    /* An earlier statement's failure is no refusal of this change. */
    if (!pipeline_failed_tag(target->pipeline).is_guarded || error_is(failure, ERROR_RETRY)) {
        return error_pass(error, &failure);
    }
    *refusal = g_steal_pointer(&failure);
    return true;
}

bool applier_undo(Applier *applier, GError **error)
{
    return pipeline_recover(applier->target->pipeline, error) &&
           pg_execute(applier->target, "ROLLBACK TO change; RELEASE change", NULL, error);
}
