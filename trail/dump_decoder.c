#include "trail/dump_decoder.h"

#include "plan/partial_cut.h"
#include "proto/message.h"
#include "trail/last_cut.h"

DumpDecoder *dump_decoder_new(DumpBound from, DumpBound to, const DumpVisitor *visitor)
{
    DumpDecoder *decoder = g_new0(DumpDecoder, 1);

    decoder->visitor = visitor;
    decoder->from = from;
    decoder->to = to;
    decoder->decompressor = ZSTD_createDCtx();
    return decoder;
}

void dump_decoder_free(DumpDecoder *decoder)
{
    message_free(decoder->cut);
    ZSTD_freeDCtx(decoder->decompressor);
    g_free(decoder);
}

static uint64_t measure(DumpBound bound, const Position *position)
{
    return bound.kind == BOUND_LSN ? position->lsn : position->sequence;
}

bool bound_follows(DumpBound bound, const Position *position)
{
    return bound.kind != BOUND_NONE && measure(bound, position) < bound.value;
}

static void offer(DumpDecoder *decoder, DumpEntry entry)
{
    decoder->is_over |= decoder->to.kind != BOUND_NONE && measure(decoder->to, &entry.position) > decoder->to.value;
    if (!decoder->is_over && !bound_follows(decoder->from, &entry.position)) {
        decoder->is_over = !decoder->visitor->entry(decoder->visitor->context, &entry);
    }
}

/* Takes over `cut`, which is NULL if reading it has failed. */
static bool take_cut(DumpDecoder *decoder, Pb__Cut *cut, GError **error)
{
    if (!cut_advance(&decoder->cut, cut, error)) {
        g_clear_pointer(&decoder->cut, message_free);
        return false;
    }
    if (decoder->visitor->plan != NULL) {
        decoder->visitor->plan(decoder->visitor->context, decoder->cut->plan);
    }
    return true;
}

bool dump_decoder_describe(DumpDecoder *decoder, GBytes *last_cut, GError **error)
{
    return last_cut == NULL || take_cut(decoder, last_cut_read(last_cut, error), error);
}

static bool names_table(RecordKind kind)
{
    return kind != RECORD_BEGIN && kind != RECORD_MARK && kind != RECORD_SEQUENCES && kind != RECORD_CUT &&
           kind != RECORD_SNAPSHOT_START && kind != RECORD_SNAPSHOT_END;
}

static bool take_record(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    DumpDecoder *decoder = context;
    Pb__Plan *plan = decoder->cut != NULL ? decoder->cut->plan : NULL;
    DumpEntry entry = {ENTRY_RECORD, .record = record};

    if (record->kind == RECORD_BEGIN && !record_read_begin(record, &decoder->current, error)) {
        return false;
    }
    if (record->kind == RECORD_TABLE_CHANGE && record_apply_table_change(record, plan, error) == NULL) {
        return false;
    }
    if (record->kind == RECORD_TABLE_CHANGE && decoder->visitor->plan != NULL) {
        decoder->visitor->plan(decoder->visitor->context, plan);
    }
    if (names_table(record->kind) && (entry.table = record_table(record, plan, error)) == NULL) {
        return false;
    }
    if (record->kind == RECORD_INSERT || record->kind == RECORD_UPDATE || record->kind == RECORD_DELETE) {
        entry.change = &decoder->change;
        if (!record_read_change(record, entry.table, &decoder->change, error)) {
            return false;
        }
    }
    entry.position = decoder->current;
    offer(decoder, entry);
    return true;
}

bool dump_decoder_block(DumpDecoder *decoder, const Block *block, GError **error)
{
    const BlockHead *head = &block->head;

    if (!decoder->is_open && decoder->closed_sequence != 0 && head->after > decoder->closed_sequence) {
        Position missing = head->through;
        missing.sequence = head->after;
        offer(decoder, (DumpEntry){ENTRY_GAP, .position = missing});
    }
    /* The transaction's BEGIN may lie in a segment that is gone. */
    if (!decoder->is_open || decoder->current.sequence != head->through.sequence) {
        decoder->current = head->through;
    }
    decoder->is_open = head->open;
    decoder->closed_sequence = head->open ? decoder->closed_sequence : head->through.sequence;
    if (!head->is_cut) {
        return bound_follows(decoder->from, &head->through) ||
               block_visit(block, decoder->decompressor, take_record, decoder, error);
    }
    if (!take_cut(decoder, block_cut(block, error), error)) {
        return false;
    }
    offer(decoder, (DumpEntry){ENTRY_RECORD, head->through, &(Record){.kind = RECORD_CUT}, .cut = decoder->cut});
    return true;
}

void dump_decoder_break(DumpDecoder *decoder)
{
    decoder->closed_sequence = 0;
    decoder->is_open = false;
}

void dump_decoder_finish(DumpDecoder *decoder)
{
    if (decoder->is_open) {
        offer(decoder, (DumpEntry){ENTRY_UNFINISHED, .position = decoder->current});
    }
}
