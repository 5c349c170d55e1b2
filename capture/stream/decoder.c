#include "capture/stream/decoder.h"

#include "capture/ddl/column_change.h"
#include "capture/ddl/enum_labels.h"
#include "capture/stream/relation_check.h"
#include "plan/load_reason.h"
#include "plan/partial_cut.h"
#include "plan/table.h"
#include "proto/message.h"

struct Decoder {
    BlockBuilder *builder;
    CurrentPlan *current;
    const char *mark_prefix;
    CatalogProbe *probe;
    Relations *relations;
    RelationCheck check;
    bool in_transaction;
    Position transaction;
    uint32_t xid;
    Landmark landmark;
    const Relation *last_load_asked; /* so that a large transaction does not ask for a load for each row */
    Change change;
};

static const Pb__Plan *plan_of(const Decoder *decoder)
{
    return current_plan_cut(decoder->current)->plan;
}

bool decoder_has_plan(const Decoder *decoder)
{
    return current_plan_cut(decoder->current) != NULL;
}

bool decoder_in_transaction(const Decoder *decoder)
{
    return decoder->in_transaction;
}

static Position next_position(const Decoder *decoder, uint64_t lsn, int64_t time_us)
{
    const Position *last = &decoder->builder->committed;
    return (Position){last->epoch, last->sequence + 1, lsn, time_us,
                      lsn == last->lsn ? last->landmark : decoder->landmark};
}

static bool has_begun(const Decoder *decoder)
{
    return decoder->builder->current.sequence == decoder->transaction.sequence;
}

/* Where the transaction's next record goes. */
static GString *output(Decoder *decoder)
{
    if (!has_begun(decoder)) {
        block_builder_begin(decoder->builder, &decoder->transaction);
    }
    return decoder->builder->records;
}

static void ask_for_load(Decoder *decoder, const Relation *relation, Pb__LoadReason reason)
{
    if (decoder->last_load_asked != relation) {
        record_write_needs_load(output(decoder), relation->index, reason, NULL);
    }
    decoder->last_load_asked = relation;
}

static bool write_table_change(void *context, uint32_t index, GError **error)
{
    Decoder *decoder = context;
    const Pb__Table *table = plan_of(decoder)->tables[index];

    relations_set_plan(decoder->relations, plan_of(decoder));
    decoder->last_load_asked = NULL;
    record_write_message(output(decoder), RECORD_TABLE_CHANGE, index, table);
    for (size_t i = 0; i < table->change->n_removed_bounds; i++) {
        const char *bounds = table->change->removed_bounds[i];
        record_write(output(decoder), RECORD_TRUNCATE, index, bounds, strlen(bounds));
    }
    return block_builder_spill(decoder->builder, error);
}

Decoder *decoder_new(BlockBuilder *builder, CurrentPlan *current, const char *mark_prefix, CatalogProbe *probe)
{
    Decoder *decoder = g_new0(Decoder, 1);

    decoder->builder = builder;
    decoder->landmark = builder->committed.landmark;
    decoder->mark_prefix = mark_prefix;
    decoder->probe = probe;
    decoder->relations = relations_new();
    decoder->current = current;
    decoder->check =
        (RelationCheck){probe, current, decoder->relations, g_hash_table_new(NULL, NULL), write_table_change, decoder};
    if (decoder_has_plan(decoder)) {
        relations_set_plan(decoder->relations, plan_of(decoder));
    }
    return decoder;
}

void decoder_free(Decoder *decoder)
{
    g_hash_table_unref(decoder->check.refused);
    relations_free(decoder->relations);
    g_free(decoder);
}

/* Takes over the event, which may be NULL. */
static bool take_event(Decoder *decoder, DdlEvent *event, GError **error)
{
    g_autoptr(DdlEvent) owned = event;
    bool ok = true;

    if (owned != NULL && plan_of(decoder)->ignores_generated) {
        owned->description.sends_generated = false;
    }
    for (uint32_t i = 0; ok && owned != NULL && i < plan_of(decoder)->n_tables; i++) {
        ok = !current_plan_apply_event(decoder->current, i, owned, decoder->transaction.lsn) ||
             write_table_change(decoder, i, error);
    }
    return ok;
}

/* Takes a row of trailhub.schema_changes, the event trigger's log before an upgrade. A backlog may still have some. */
static bool take_log_row(Decoder *decoder, const PgoutputMessage *message, GError **error)
{
    enum {
        PUBLICATION = 1,
        DESCRIPTION,
        COLUMNS
    };
    const char *publication = plan_of(decoder)->publication;
    const Value *row = decoder->change.new_row;
    bool has_old_row = false;

    if (!pgoutput_read_change(message, (const uint32_t[]){0, PUBLICATION, DESCRIPTION}, COLUMNS, &decoder->change,
                              &has_old_row, error)) {
        return false;
    }
    if (!value_equal(&row[PUBLICATION], &(Value){publication, (uint32_t)strlen(publication), VALUE_TEXT})) {
        return true;
    }
    DdlEvent *event = ddl_event_from_row(&row[DESCRIPTION]);
    return event != NULL ? take_event(decoder, event, error)
                         : error_set(error, ERROR_CORRUPT, "a row of trailhub.schema_changes describes no table");
}

/* If an update cannot move the row, the trail does not need the out-of-line values that the update did not change. */
static void drop_unchanged_payload(const Pb__Table *table, Change *change)
{
    if (row_is_whole(change->new_row, table->n_columns)) {
        return;
    }
    for (size_t i = 0; i < table->n_columns; i++) {
        if (!table->columns[i]->is_payload && change->new_row[i].kind != VALUE_ABSENT &&
            !value_equal(&change->old_row[i], &change->new_row[i])) {
            return;
        }
    }
    for (size_t i = 0; i < table->n_columns; i++) {
        if (table->columns[i]->is_payload && change->new_row[i].kind == VALUE_ABSENT) {
            change->old_row[i] = change->new_row[i];
        }
    }
}

/* PostgreSQL writes an enum's label with the name that it had at the change. The spokes may have a later name by
 * then. */
static bool has_outdated_label(const Pb__Table *table, const PgoutputMessage *message, const Change *change)
{
    return message->lsn < table->on_source->relabel_lsn &&
           ((message->kind != PGOUTPUT_DELETE && enum_labels_may_be_outdated(table, change->new_row)) ||
            (message->kind != PGOUTPUT_INSERT && enum_labels_may_be_outdated(table, change->old_row)));
}

static bool write_change(Decoder *decoder, Relation *relation, const PgoutputMessage *message, GError **error)
{
    const Pb__Table *table = relation->table;
    Change *change = &decoder->change;
    bool has_whole_old_row = false;

    if (decoder->probe != NULL && plan_of(decoder)->log_oid == 0 &&
        !catalog_probe_check_labels(decoder->probe, table, decoder->xid, &relation->checked_labels, &relation->mismatch,
                                    error)) {
        return false;
    }
    if (relation->mismatch != PB__LOAD_REASON__NO_LOAD) {
        ask_for_load(decoder, relation, relation->mismatch);
        return true;
    }
    if (!pgoutput_read_change(message, relation->order, relation->logged->len, change, &has_whole_old_row, error)) {
        return false;
    }
    if (relation->layout != NULL) {
        leaf_layout_fill(relation->layout, table, change);
    }
    if (table->on_source->is_ahead && message->kind != PGOUTPUT_DELETE &&
        column_change_refuses_row(table, change->new_row)) {
        ask_for_load(decoder, relation, PB__LOAD_REASON__COLUMN_ADDED);
        return true;
    }
    if (has_outdated_label(table, message, change)) {
        ask_for_load(decoder, relation, PB__LOAD_REASON__LABEL_RENAMED_IN_FLIGHT);
        return true;
    }
    if (message->kind == PGOUTPUT_INSERT) {
        record_write_row(output(decoder), RECORD_INSERT, relation->index, change->new_row, table->n_columns);
        return true;
    }
    if (!table->whole_old_rows) {
        row_keep_identity(table, change->old_row);
    }
    if (relation->logs_too_little || (table->whole_old_rows && !has_whole_old_row)) {
        ask_for_load(decoder, relation, PB__LOAD_REASON__OLD_ROW_MISSING);
    } else if (message->kind == PGOUTPUT_UPDATE) {
        drop_unchanged_payload(table, change);
        record_write_update(output(decoder), relation->index, change, table->n_columns);
    } else {
        record_write_row(output(decoder), RECORD_DELETE, relation->index, change->old_row, table->n_columns);
    }
    return true;
}

static bool take_change(Decoder *decoder, const PgoutputMessage *message, GError **error)
{
    Relation *relation = decoder->probe != NULL
                             ? relation_check_find(&decoder->check, message->relation, decoder->xid, error)
                             : relations_find(decoder->relations, message->relation, error);
    bool ok = relation != NULL;

    if (ok && message->kind == PGOUTPUT_INSERT && message->relation == plan_of(decoder)->log_oid) {
        return take_log_row(decoder, message, error);
    }
    for (; ok && relation != NULL && relation->table != NULL; relation = relation->next) {
        ok = write_change(decoder, relation, message, error);
    }
    return ok;
}

static void write_truncation(Decoder *decoder, uint32_t index, GHashTable *truncated)
{
    const Pb__Table *table = plan_of(decoder)->tables[index];
    g_autoptr(GPtrArray) leaves = g_ptr_array_new();

    for (size_t i = 0; i < table->on_source->n_leaves; i++) {
        if (g_hash_table_contains(truncated, GUINT_TO_POINTER(table->on_source->leaves[i]->oid))) {
            g_ptr_array_add(leaves, table->on_source->leaves[i]);
        }
    }
    if (leaves->len > 0 && leaves->len == table->on_source->n_leaves) {
        record_write(output(decoder), RECORD_TRUNCATE, index, "", 0);
        return;
    }
    for (guint i = 0; i < leaves->len; i++) {
        const Pb__Leaf *leaf = leaves->pdata[i];

        if (!table_can_delete_leaf(table, leaf)) {
            record_write_needs_load(output(decoder), index, PB__LOAD_REASON__LEAF_TRUNCATED, NULL);
            return;
        }
        record_write(output(decoder), RECORD_TRUNCATE, index, leaf->bounds, strlen(leaf->bounds));
    }
}

static bool take_truncate(Decoder *decoder, Cursor oids, GError **error)
{
    g_autoptr(GHashTable) truncated = g_hash_table_new(NULL, NULL);

    while (cursor_left(&oids) > 0) {
        const uint32_t oid = cursor_u32(&oids);
        const Relation *relation = relations_find(decoder->relations, oid, error);

        if (relation == NULL) {
            return false;
        }
        if (relation->table != NULL) {
            g_hash_table_add(truncated, GUINT_TO_POINTER(oid));
        }
    }
    for (uint32_t i = 0; i < plan_of(decoder)->n_tables; i++) {
        write_truncation(decoder, i, truncated);
    }
    return true;
}

/* A logical message is a DDL event, a mark, or someone else's. */
static bool take_message(Decoder *decoder, const PgoutputMessage *message, GError **error)
{
    Cursor rest = message->rest;

    if (decoder->in_transaction && strcmp(message->prefix, plan_of(decoder)->publication) == 0) {
        const Value content = {(const char *)rest.at, (uint32_t)cursor_left(&rest), VALUE_TEXT};
        return take_event(decoder, ddl_event_from_message(&content, plan_of(decoder)->log_key, decoder->xid), error);
    }
    if (decoder->in_transaction && strcmp(message->prefix, decoder->mark_prefix) == 0) {
        const Mark mark = {cursor_u64(&rest), g_get_real_time(), 0};
        if (cursor_left(&rest) > 0) {
            record_write(output(decoder), RECORD_SEQUENCES, 0, rest.at, cursor_left(&rest));
        }
        record_write_mark(output(decoder), &mark);
    }
    return true;
}

static bool write_cut(Decoder *decoder, int64_t time_us, GError **error)
{
    const Position position = next_position(decoder, decoder->builder->committed.lsn, time_us);
    g_autoptr(Pb__Cut) cut = cut_copy_changes(current_plan_cut(decoder->current));

    relations_set_plan(decoder->relations, plan_of(decoder));
    g_hash_table_remove_all(decoder->check.refused);
    if (decoder->probe != NULL) {
        catalog_probe_replan(decoder->probe);
    }
    return block_builder_cut(decoder->builder, &position, cut, error);
}

static bool commit(Decoder *decoder, GError **error)
{
    const Position *end = &decoder->transaction;

    return !has_begun(decoder) ||
           (block_builder_commit(decoder->builder, end, error) &&
            (!current_plan_commit(decoder->current, end->lsn) || write_cut(decoder, end->time_us, error)));
}

bool decoder_take(Decoder *decoder, const PgoutputMessage *message, GError **error)
{
    const bool may_be_anywhere = message->kind == PGOUTPUT_MESSAGE || message->kind == PGOUTPUT_IGNORED;

    if (!may_be_anywhere && decoder->in_transaction == (message->kind == PGOUTPUT_BEGIN)) {
        return error_set(error, ERROR_CORRUPT, "the source sent a message of kind %u out of order", message->kind);
    }
    switch (message->kind) {
    case PGOUTPUT_BEGIN:
        decoder->in_transaction = true;
        decoder->xid = message->xid;
        decoder->transaction = next_position(decoder, message->lsn, message->time_us);
        decoder->last_load_asked = NULL;
        return true;
    case PGOUTPUT_COMMIT:
        decoder->in_transaction = false;
        decoder->transaction.lsn = message->lsn;
        decoder->transaction.landmark = decoder->landmark = (Landmark){message->lsn, message->time_us};
        return commit(decoder, error);
    case PGOUTPUT_RELATION:
        relations_describe(decoder->relations, message->relation, message->rest);
        decoder->last_load_asked = NULL;
        return true;
    case PGOUTPUT_INSERT:
    case PGOUTPUT_UPDATE:
    case PGOUTPUT_DELETE:
        return take_change(decoder, message, error) && block_builder_spill(decoder->builder, error);
    case PGOUTPUT_TRUNCATE:
        return take_truncate(decoder, message->rest, error) && block_builder_spill(decoder->builder, error);
    case PGOUTPUT_MESSAGE:
        return take_message(decoder, message, error);
    default:
        return true;
    }
}

bool decoder_cut(Decoder *decoder, Pb__Cut *cut, uint64_t read_lsn, int64_t time_us, GError **error)
{
    /* Changes to columns that no row has shown get a transaction of their own. */
    decoder->transaction = next_position(decoder, decoder->builder->committed.lsn, time_us);
    if (decoder->probe != NULL &&
        !(relation_check_cut(&decoder->check, cut, read_lsn, error) && commit(decoder, error))) {
        message_free(cut);
        return false;
    }
    current_plan_take_cut(decoder->current, cut, read_lsn);
    return write_cut(decoder, time_us, error);
}

bool decoder_advance(Decoder *decoder, uint64_t lsn, int64_t time_us, GError **error)
{
    const Position position = next_position(decoder, lsn, time_us);

    block_builder_begin(decoder->builder, &position);
    return block_builder_commit(decoder->builder, &position, error);
}
