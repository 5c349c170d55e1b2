#include "spoke/discard_list.h"

#include "base/thread.h"
#include "net/replies.h"
#include "postgres/client/database.h"
#include "postgres/client/quote.h"
#include "proto/message.h"
#include "target/postgres/state/stored_discards.sql.h"

/* A part must fit a frame. */
enum {
    MOST_LISTED = 1000,
    PART_DISCARDS = 20
};

enum {
    ID,
    LABEL,
    OPERATION,
    LSN,
    TIME,
    SQLSTATE,
    CAUSE,
    STATE,
    OLD_ROW,
    NEW_ROW,
    UNSETTLED,
    OPEN
};

struct DiscardList {
    const Dsn *dsn;
    const char *spoke;
    Connection *conn;
    Pb__AgentRequest *inquiry;
    Latch *latch;
    Thread *worker;
};

static Pb__Discard *read_discard(const PGresult *rows, int row)
{
    Pb__Discard *discard = MESSAGE_NEW(discard);

    discard->id = result_integer(rows, row, ID);
    discard->table = result_copy(rows, row, LABEL);
    discard->operation = result_copy(rows, row, OPERATION);
    discard->position = result_copy(rows, row, LSN);
    discard->time = result_copy(rows, row, TIME);
    discard->sqlstate = result_copy(rows, row, SQLSTATE);
    discard->cause = result_copy(rows, row, CAUSE);
    discard->state = result_copy(rows, row, STATE);
    discard->old_row = result_copy(rows, row, OLD_ROW);
    discard->new_row = result_copy(rows, row, NEW_ROW);
    return discard;
}

static bool list(const DiscardList *list_job, Pb__Reply *last, GError **error)
{
    g_autofree char *who = g_strconcat("spoke ", list_job->spoke, NULL);
    g_autoptr(Database) database = database_connect(list_job->dsn, CONNECT_TARGET, who, list_job->latch, error);
    g_autoptr(GString) ids = array_new();

    for (size_t i = 0; i < list_job->inquiry->n_ids; i++) {
        array_add(ids, bigint((uint64_t)list_job->inquiry->ids[i]).text);
    }
    g_autoptr(PGresult) rows =
        database != NULL
            ? database_query(database, STORED_DISCARDS_SQL,
                             PARAMETERS(list_job->inquiry->source, ids->str, bigint(MOST_LISTED).text), error)
            : NULL;
    for (int row = 0; row < PQntuples(rows);) {
        g_autoptr(Pb__Reply) part = MESSAGE_NEW(reply);
        part->token = list_job->inquiry->token;
        part->source = g_strdup(list_job->inquiry->source);
        last->unsettled = (uint64_t)result_integer(rows, row, UNSETTLED);
        last->open = (uint64_t)result_integer(rows, row, OPEN);
        for (; row < PQntuples(rows) && part->n_discards < PART_DISCARDS; row++) {
            MESSAGE_APPEND(part, discards, read_discard(rows, row));
        }
        CONNECTION_SEND(list_job->conn, REPLY, reply, part);
    }
    return rows != NULL;
}

static bool run(void *context, Latch *latch, GError **error)
{
    const DiscardList *list_job = context;
    Pb__Reply last = PB__REPLY__INIT;
    g_autoptr(GError) failure = NULL;

    list(list_job, &last, &failure);
    reply_send_last(list_job->conn, list_job->inquiry, last, failure);
    return latch_check(latch, error);
}

DiscardList *discard_list_start(const Dsn *dsn, const char *spoke, Connection *conn, const Pb__AgentRequest *inquiry)
{
    DiscardList *list_job = g_new(DiscardList, 1);

    *list_job = (DiscardList){dsn, spoke, connection_ref(conn), message_copy(inquiry), latch_new(), NULL};
    list_job->worker = thread_start("clerk", run, list_job, list_job->latch, NULL);
    return list_job;
}

void discard_list_free(DiscardList *list_job)
{
    thread_free(list_job->worker);
    latch_free(list_job->latch);
    message_free(list_job->inquiry);
    connection_unref(list_job->conn);
    g_free(list_job);
}

bool discard_list_has_ended(const DiscardList *list_job)
{
    return thread_has_ended(list_job->worker);
}
