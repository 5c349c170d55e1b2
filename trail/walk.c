#include "trail/walk.h"

#include "proto/message.h"
#include "trail/segment.h"

Walk *walk_new(Bound from, Bound to, const ArchiveVisitor *visitor)
{
    Walk *walk = g_new0(Walk, 1);

    walk->visitor = visitor;
    walk->from = from;
    walk->to = to;
    walk->decompressor = ZSTD_createDCtx();
    return walk;
}

void walk_free(Walk *walk)
{
    message_free(walk->cut);
    ZSTD_freeDCtx(walk->decompressor);
    g_free(walk);
}

static uint64_t measure(Bound bound, const Position *position)
{
    return bound.kind == BOUND_LSN ? position->lsn : position->sequence;
}

bool bound_follows(Bound bound, const Position *position)
{
    return bound.kind != BOUND_NONE && measure(bound, position) < bound.value;
}

static void offer(Walk *walk, Entry entry)
{
    walk->is_over |= walk->to.kind != BOUND_NONE && measure(walk->to, &entry.position) > walk->to.value;
    if (!walk->is_over && !bound_follows(walk->from, &entry.position)) {
        walk->is_over = !walk->visitor->entry(walk->visitor->context, &entry);
    }
}

/* Takes over `cut`, which is NULL if reading it has failed. */
static bool take_cut(Walk *walk, Pb__Cut *cut)
{
    message_free(walk->cut);
    walk->cut = cut;
    if (cut != NULL && walk->visitor->plan != NULL) {
        walk->visitor->plan(walk->visitor->context, cut->plan);
    }
    return cut != NULL;
}

bool walk_describe(Walk *walk, GBytes *description, GError **error)
{
    return description == NULL || take_cut(walk, description_cut(description, error));
}

static bool names_table(RecordKind kind)
{
    return kind != RECORD_BEGIN && kind != RECORD_MARK && kind != RECORD_SEQUENCES && kind != RECORD_CUT &&
           kind != RECORD_SNAPSHOT_START && kind != RECORD_SNAPSHOT_END;
}

static bool take_record(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    Walk *walk = context;
    Pb__Plan *plan = walk->cut != NULL ? walk->cut->plan : NULL;
    Entry entry = {ENTRY_RECORD, .record = record};

    if (record->kind == RECORD_BEGIN && !record_read_begin(record, &walk->current, error)) {
        return false;
    }
    if (record->kind == RECORD_AMENDMENT && record_amend(record, plan, error) == NULL) {
        return false;
    }
    if (record->kind == RECORD_AMENDMENT && walk->visitor->plan != NULL) {
        walk->visitor->plan(walk->visitor->context, plan);
    }
    if (names_table(record->kind) && (entry.table = record_table(record, plan, error)) == NULL) {
        return false;
    }
    if (record->kind == RECORD_INSERT || record->kind == RECORD_UPDATE || record->kind == RECORD_DELETE) {
        entry.change = &walk->change;
        if (!record_read_change(record, entry.table, &walk->change, error)) {
            return false;
        }
    }
    entry.position = walk->current;
    offer(walk, entry);
    return true;
}

bool walk_block(Walk *walk, const Block *block, GError **error)
{
    const BlockHead *head = &block->head;

    if (!walk->is_open && walk->closed_sequence != 0 && head->after > walk->closed_sequence) {
        Position missing = head->through;
        missing.sequence = head->after;
        offer(walk, (Entry){ENTRY_GAP, .position = missing});
    }
    /* The transaction's BEGIN may lie in a segment that is gone. */
    if (!walk->is_open || walk->current.sequence != head->through.sequence) {
        walk->current = head->through;
    }
    walk->is_open = head->open;
    walk->closed_sequence = head->open ? walk->closed_sequence : head->through.sequence;
    if (!head->describes) {
        return bound_follows(walk->from, &head->through) ||
               block_visit(block, walk->decompressor, take_record, walk, error);
    }
    if (!take_cut(walk, block_cut(block, error))) {
        return false;
    }
    offer(walk, (Entry){ENTRY_RECORD, head->through, &(Record){.kind = RECORD_CUT}, .cut = walk->cut});
    return true;
}

void walk_break(Walk *walk)
{
    walk->closed_sequence = 0;
    walk->is_open = false;
}

void walk_finish(Walk *walk)
{
    if (walk->is_open) {
        offer(walk, (Entry){ENTRY_UNFINISHED, .position = walk->current});
    }
}
