#include "spoke/discard_retry.h"

#include "plan/capture_config.h"

typedef struct {
    TableStates *states;
    Applier *applier;
    Discarder *discarder;
    GHashTable *tables; /* from tables_by_label() */
    Pb__Reply *reply;
} DiscardRetry;

/* Sets the record's table, if the change can still be applied. */
static bool find_table(const DiscardRetry *retry, const OpenDiscard *discard, Record *record)
{
    const int64_t index = index_in(retry->tables, discard->label);
    const Pb__Table *table = index >= 0 ? retry->states->cut->plan->tables[index] : NULL;

    record->table = (uint32_t)index;
    return table != NULL && retry->states->entries[index].state == TABLE_LIVE &&
           table->column_hash == discard->column_hash && table->load_hash == discard->load_hash &&
           (record->kind == RECORD_INSERT || record->kind == RECORD_UPDATE || record->kind == RECORD_DELETE);
}

static bool retry_one(const DiscardRetry *retry, const OpenDiscard *discard, GError **error)
{
    Target *target = retry->states->target;
    const TargetStateDriver *stored = target->driver->state;
    Change *change = &retry->applier->change;
    Cursor cursor = cursor_over_bytes(discard->record);
    Record record;
    g_autoptr(GError) refusal = NULL;

    if (!record_read(&cursor, &record, error)) {
        return false;
    }
    if (!find_table(retry, discard, &record)) {
        retry->reply->overtaken++;
        return stored->set_discard(target, discard->id, DISCARD_OVERTAKEN, NULL, NULL, error);
    }
    const IncomingChange incoming = {table_states_describe_live(retry->states, record.table, error), &record,
                                     discard->record, &(Position){.lsn = discard->lsn}, false};
    if (incoming.target_table == NULL || !record_read_change(&record, incoming.target_table->table, change, error) ||
        !applier_try(retry->applier, &incoming, record.kind, change, &refusal, error)) {
        return false;
    }
    if (refusal == NULL) {
        retry->reply->retried++;
        return stored->set_discard(target, discard->id, DISCARD_RETRIED, NULL, NULL, error) &&
               discarder_overtake(retry->discarder, &incoming, discard->id, error);
    }
    g_autofree char *sqlstate = g_strdup(target->driver->failure(target).sqlstate);
    g_autofree char *cause = discard_cause(refusal->message);
    retry->reply->open++;
    return applier_undo(retry->applier, error) &&
           stored->set_discard(target, discard->id, DISCARD_OPEN, sqlstate, cause, error);
}

bool discard_retry_run(TableStates *states, Applier *applier, Discarder *discarder, const Pb__AgentRequest *request,
                       Pb__Reply *reply, GError **error)
{
    Target *target = states->target;
    const TargetStateDriver *stored = target->driver->state;
    g_autoptr(GHashTable) tables = tables_by_label(states->cut->plan);
    const DiscardRetry retry = {states, applier, discarder, tables, reply};
    OpenDiscard discard = {0};
    bool ok =
        target->driver->begin(target, error) && stored->count_overtaken(target, request, &reply->overtaken, error);

    /* One at a time, because a change can be of any size. */
    while (ok && (ok = stored->next_open_discard(target, request, &discard, error)) && discard.record != NULL) {
        ok = retry_one(&retry, &discard, error);
        g_clear_pointer(&discard.record, g_bytes_unref);
        g_clear_pointer(&discard.label, g_free);
    }
    return ok && target_commit_in_place(target, error);
}
