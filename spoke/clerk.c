#include "spoke/clerk.h"

#include "base/thread.h"
#include "postgres/database.h"
#include "postgres/quote.h"
#include "proto/message.h"
#include "proto/verdict.h"
#include "spoke/discards.sql.h"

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

struct Clerk {
    const Dsn *dsn;
    const char *spoke;
    Link *link;
    Pb__Inquiry *inquiry;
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

static bool list(const Clerk *clerk, Pb__Reply *last, GError **error)
{
    g_autofree char *who = g_strconcat("spoke ", clerk->spoke, NULL);
    g_autoptr(Database) database = database_connect(clerk->dsn, CONNECT_TARGET, who, clerk->latch, error);
    g_autoptr(GString) ids = array_new();

    for (size_t i = 0; i < clerk->inquiry->n_ids; i++) {
        array_add(ids, bigint((uint64_t)clerk->inquiry->ids[i]).text);
    }
    g_autoptr(PGresult) rows =
        database != NULL ? database_query(database, DISCARDS_SQL,
                                          PARAMETERS(clerk->inquiry->source, ids->str, bigint(MOST_LISTED).text), error)
                         : NULL;
    for (int row = 0; row < PQntuples(rows);) {
        g_autoptr(Pb__Reply) part = MESSAGE_NEW(reply);
        part->token = clerk->inquiry->token;
        part->source = g_strdup(clerk->inquiry->source);
        last->unsettled = (uint64_t)result_integer(rows, row, UNSETTLED);
        last->open = (uint64_t)result_integer(rows, row, OPEN);
        for (; row < PQntuples(rows) && part->n_discards < PART_DISCARDS; row++) {
            MESSAGE_APPEND(part, discards, read_discard(rows, row));
        }
        LINK_SEND(clerk->link, REPLY, reply, part);
    }
    return rows != NULL;
}

static bool run(void *context, Latch *latch, GError **error)
{
    const Clerk *clerk = context;
    Pb__Reply last = PB__REPLY__INIT;
    g_autoptr(GError) failure = NULL;

    list(clerk, &last, &failure);
    reply_conclude(clerk->link, clerk->inquiry, last, failure);
    return latch_check(latch, error);
}

Clerk *clerk_start(const Dsn *dsn, const char *spoke, Link *link, const Pb__Inquiry *inquiry)
{
    Clerk *clerk = g_new(Clerk, 1);

    *clerk = (Clerk){dsn, spoke, link_ref(link), message_copy(inquiry), latch_new(), NULL};
    clerk->worker = thread_start("clerk", run, clerk, clerk->latch, NULL);
    return clerk;
}

void clerk_free(Clerk *clerk)
{
    thread_free(clerk->worker);
    latch_free(clerk->latch);
    message_free(clerk->inquiry);
    link_unref(clerk->link);
    g_free(clerk);
}

bool clerk_has_ended(const Clerk *clerk)
{
    return thread_has_ended(clerk->worker);
}
