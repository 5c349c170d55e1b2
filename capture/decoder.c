#include "capture/decoder.h"

#include "capture/relations.h"
#include "proto/message.h"

struct Decoder {
    Packer *packer;
    Pb__Cut *cut;
    const char *mark_prefix;
    Relations *relations;
    bool in_transaction;
    Position transaction;
    Landmark landmark;
    const Relation *last_noticed; /* so that a large transaction does not repeat a notice for each row */
    Change change;
};

static void set_cut(Decoder *decoder, Pb__Cut *cut)
{
    relations_set_plan(decoder->relations, cut->plan);
    message_free(decoder->cut);
    decoder->cut = cut;
}

Decoder *decoder_new(Packer *packer, Pb__Cut *cut, const char *mark_prefix)
{
    Decoder *decoder = g_new0(Decoder, 1);

    decoder->packer = packer;
    decoder->landmark = packer->committed.landmark;
    decoder->mark_prefix = mark_prefix;
    decoder->relations = relations_new();
    if (cut != NULL) {
        set_cut(decoder, cut);
    }
    return decoder;
}

void decoder_free(Decoder *decoder)
{
    relations_free(decoder->relations);
    message_free(decoder->cut);
    g_free(decoder);
}

bool decoder_has_plan(const Decoder *decoder)
{
    return decoder->cut != NULL;
}

bool decoder_in_transaction(const Decoder *decoder)
{
    return decoder->in_transaction;
}

static Position next_position(const Decoder *decoder, uint64_t lsn, int64_t time_us)
{
    const Position *last = &decoder->packer->committed;
    return (Position){last->epoch, last->sequence + 1, lsn, time_us,
                      lsn == last->lsn ? last->landmark : decoder->landmark};
}

static bool has_begun(const Decoder *decoder)
{
    return decoder->packer->current.sequence == decoder->transaction.sequence;
}

/* Where the transaction's next record goes. */
static GString *output(Decoder *decoder)
{
    if (!has_begun(decoder)) {
        packer_begin(decoder->packer, &decoder->transaction);
    }
    return decoder->packer->records;
}

static void notice(Decoder *decoder, RecordKind kind, const Relation *relation, const char *text)
{
    if (decoder->last_noticed != relation) {
        record_write(output(decoder), kind, relation->index, text, strlen(text));
    }
    decoder->last_noticed = relation;
}

static bool take_change(Decoder *decoder, const PgoutputMessage *message, GError **error)
{
    const Relation *relation = relations_find(decoder->relations, message->relation, error);
    Change *change = &decoder->change;
    bool has_whole_old_row = false;

    if (relation == NULL || relation->table == NULL) {
        return relation != NULL;
    }
    if (relation->misfit != NULL) {
        notice(decoder, RECORD_RESHAPED, relation, relation->misfit);
        return true;
    }
    const Pb__Table *table = relation->table;
    if (!pgoutput_read_change(message, relation->order, table->n_columns, change, &has_whole_old_row, error)) {
        return false;
    }
    if (message->kind == PGOUTPUT_INSERT) {
        record_write_row(output(decoder), RECORD_INSERT, relation->index, change->new_row, table->n_columns);
        return true;
    }
    if (!table->whole_old_rows) {
        row_keep_identity(table, change->old_row);
    }
    if (relation->logs_too_little || (table->whole_old_rows && !has_whole_old_row)) {
        notice(decoder, RECORD_NEEDS_LOAD, relation, "its replica identity has logged too little of a row");
    } else if (message->kind == PGOUTPUT_UPDATE) {
        record_write_update(output(decoder), relation->index, change, table->n_columns);
    } else {
        record_write_row(output(decoder), RECORD_DELETE, relation->index, change->old_row, table->n_columns);
    }
    return true;
}

static bool take_truncate(Decoder *decoder, Cursor oids, GError **error)
{
    static const char reason[] = "some of its partitions were truncated";
    const Pb__Plan *plan = decoder->cut->plan;
    g_autofree size_t *leaves = g_new0(size_t, plan->n_tables + 1);

    while (cursor_left(&oids) > 0) {
        const Relation *relation = relations_find(decoder->relations, cursor_u32(&oids), error);
        if (relation == NULL) {
            return false;
        }
        leaves[relation->index] += relation->table != NULL;
    }
    for (uint32_t i = 0; i < plan->n_tables; i++) {
        if (leaves[i] > 0 && leaves[i] == plan->tables[i]->n_leaves) {
            record_write(output(decoder), RECORD_TRUNCATE, i, "", 0);
        } else if (leaves[i] > 0) {
            record_write(output(decoder), RECORD_NEEDS_LOAD, i, reason, strlen(reason));
        }
    }
    return true;
}

static void take_mark(Decoder *decoder, const PgoutputMessage *message)
{
    if (decoder->in_transaction && strcmp(message->prefix, decoder->mark_prefix) == 0) {
        Cursor token = message->rest;
        record_write_mark(output(decoder), &(Mark){cursor_u64(&token), g_get_real_time(), 0});
    }
}

bool decoder_take(Decoder *decoder, const PgoutputMessage *message, GError **error)
{
    const bool is_free_standing = message->kind == PGOUTPUT_MESSAGE || message->kind == PGOUTPUT_IGNORED;

    if (!is_free_standing && decoder->in_transaction == (message->kind == PGOUTPUT_BEGIN)) {
        return error_set(error, ERROR_CORRUPT, "the source sent a message of kind %u out of turn", message->kind);
    }
    switch (message->kind) {
    case PGOUTPUT_BEGIN:
        decoder->in_transaction = true;
        decoder->transaction = next_position(decoder, message->lsn, message->time_us);
        decoder->last_noticed = NULL;
        return true;
    case PGOUTPUT_COMMIT:
        decoder->in_transaction = false;
        decoder->transaction.lsn = message->lsn;
        decoder->transaction.landmark = decoder->landmark = (Landmark){message->lsn, message->time_us};
        return !has_begun(decoder) || packer_commit(decoder->packer, &decoder->transaction, error);
    case PGOUTPUT_RELATION:
        relations_describe(decoder->relations, message->relation, message->rest);
        decoder->last_noticed = NULL;
        return true;
    case PGOUTPUT_INSERT:
    case PGOUTPUT_UPDATE:
    case PGOUTPUT_DELETE:
        return take_change(decoder, message, error) && packer_spill(decoder->packer, error);
    case PGOUTPUT_TRUNCATE:
        return take_truncate(decoder, message->rest, error) && packer_spill(decoder->packer, error);
    case PGOUTPUT_MESSAGE:
        take_mark(decoder, message);
        return true;
    default:
        return true;
    }
}

bool decoder_cut(Decoder *decoder, Pb__Cut *cut, int64_t time_us, GError **error)
{
    const Position position = next_position(decoder, decoder->packer->committed.lsn, time_us);

    set_cut(decoder, cut);
    return packer_cut(decoder->packer, &position, cut, error);
}

bool decoder_advance(Decoder *decoder, uint64_t lsn, int64_t time_us, GError **error)
{
    const Position position = next_position(decoder, lsn, time_us);

    packer_begin(decoder->packer, &position);
    return packer_commit(decoder->packer, &position, error);
}
