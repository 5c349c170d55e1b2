#include "target/apply/discard_retry.h"

static bool retry_one(const DiscardRetry *retry, const OpenDiscard *discard, GError **error)
{
    Target *target = retry->applier->target;
    const DiscardDriver *stored = target->driver->discards;
    Change *change = &retry->applier->change;
    Cursor cursor = cursor_over_bytes(discard->record);
    Record record;
    const TargetTable *target_table = NULL;
    g_autoptr(GError) refusal = NULL;

    if (!record_read(&cursor, &record, error)) {
        return false;
    }
    if (record.kind != RECORD_TRUNCATE &&
        !retry->find_table(retry->context, discard, &target_table, &record.table, error)) {
        return false;
    }
    if (target_table == NULL) {
        retry->reply->overtaken++;
        return stored->set_state(target, discard->id, DISCARD_OVERTAKEN, NULL, NULL, error);
    }
    const IncomingChange incoming = {target_table, &record, discard->record, &(Position){.lsn = discard->lsn}, false};
    if (!record_read_change(&record, target_table->table, change, error) ||
        !applier_try(retry->applier, &incoming, record.kind, change, &refusal, error)) {
        return false;
    }
    if (refusal == NULL) {
        retry->reply->retried++;
        return stored->set_state(target, discard->id, DISCARD_RETRIED, NULL, NULL, error) &&
               discarder_overtake(retry->discarder, &incoming, discard->id, error);
    }
    g_autofree char *sqlstate = g_strdup(target->driver->failure(target).sqlstate);
    g_autofree char *cause = discard_cause(refusal->message);
    retry->reply->open++;
    return applier_undo(retry->applier, error) &&
           stored->set_state(target, discard->id, DISCARD_OPEN, sqlstate, cause, error);
}

bool discard_retry_run(const DiscardRetry *retry, const Pb__AgentRequest *request, GError **error)
{
    Target *target = retry->applier->target;
    const DiscardDriver *stored = target->driver->discards;
    OpenDiscard discard = {0};
    bool ok = target->driver->begin(target, error) &&
              stored->count_overtaken(target, request, &retry->reply->overtaken, error);

    /* One at a time, because a change can be of any size. */
    while (ok && (ok = stored->next_open(target, request, &discard, error)) && discard.record != NULL) {
        ok = retry_one(retry, &discard, error);
        g_clear_pointer(&discard.record, g_bytes_unref);
        g_clear_pointer(&discard.label, g_free);
    }
    return ok && target_commit_in_place(target, error);
}
