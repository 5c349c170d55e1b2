#include "spoke/discards.h"

#include "base/thread.h"
#include "net/replies.h"
#include "plan/capture_config.h"
#include "proto/message.h"

enum {
    MAX_LISTED = 1000,
    DISCARDS_PER_FRAME = 20
};

struct DiscardList {
    TargetOptions *options;
    Connection *conn;
    Pb__AgentRequest *request;
    Latch *latch;
    Thread *thread;
};

static bool run(void *context, Latch *latch, GError **error)
{
    const DiscardList *list = context;
    const TargetDriver *driver = list->options->driver;
    g_autoptr(Pb__Reply) all = MESSAGE_NEW(reply);
    g_autoptr(GError) failure = NULL;
    Pb__Reply part = PB__REPLY__INIT;
    Target *target = driver->open(list->options, latch, &failure);

    if (target != NULL) {
        driver->discards->list(target, list->request, MAX_LISTED, all, &failure);
        driver->close(target, CLOSE_AT_ONCE);
    }
    part.token = list->request->token;
    part.source = list->request->source;
    for (size_t first = 0; first < all->n_discards; first += DISCARDS_PER_FRAME) {
        part.discards = all->discards + first;
        part.n_discards = MIN(all->n_discards - first, DISCARDS_PER_FRAME);
        CONNECTION_SEND(list->conn, REPLY, reply, &part);
    }
    part.n_discards = 0;
    part.unsettled = all->unsettled;
    part.open = all->open;
    reply_send_last(list->conn, list->request, part, failure);
    return latch_check(latch, error);
}

DiscardList *discard_list_start(TargetOptions *options, Connection *conn, const Pb__AgentRequest *request)
{
    DiscardList *list = g_new(DiscardList, 1);

    *list = (DiscardList){options, connection_ref(conn), message_copy(request), latch_new(), NULL};
    list->thread = thread_start("discards", run, list, list->latch, NULL);
    return list;
}

void discard_list_free(DiscardList *list)
{
    thread_free(list->thread);
    latch_free(list->latch);
    message_free(list->request);
    connection_unref(list->conn);
    g_free(list);
}

bool discard_list_has_ended(const DiscardList *list)
{
    return thread_has_ended(list->thread);
}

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
    const DiscardDriver *stored = target->driver->discards;
    Change *change = &retry->applier->change;
    Cursor cursor = cursor_over_bytes(discard->record);
    Record record;
    g_autoptr(GError) refusal = NULL;

    if (!record_read(&cursor, &record, error)) {
        return false;
    }
    if (!find_table(retry, discard, &record)) {
        retry->reply->overtaken++;
        return stored->set_state(target, discard->id, DISCARD_OVERTAKEN, NULL, NULL, error);
    }
    const IncomingChange incoming = {table_states_describe_live(retry->states, record.table, error), &record,
                                     discard->record, &(Position){.lsn = discard->lsn}, false};
    if (incoming.target_table == NULL || !record_read_change(&record, incoming.target_table->table, change, error) ||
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

bool discard_retry_run(TableStates *states, Applier *applier, Discarder *discarder, const Pb__AgentRequest *request,
                       Pb__Reply *reply, GError **error)
{
    Target *target = states->target;
    const DiscardDriver *stored = target->driver->discards;
    g_autoptr(GHashTable) tables = tables_by_label(states->cut->plan);
    const DiscardRetry retry = {states, applier, discarder, tables, reply};
    OpenDiscard discard = {0};
    bool ok =
        target->driver->begin(target, error) && stored->count_overtaken(target, request, &reply->overtaken, error);

    /* One at a time, because a change can be of any size. */
    while (ok && (ok = stored->next_open(target, request, &discard, error)) && discard.record != NULL) {
        ok = retry_one(&retry, &discard, error);
        g_clear_pointer(&discard.record, g_bytes_unref);
        g_clear_pointer(&discard.label, g_free);
    }
    return ok && target_commit_in_place(target, error);
}
