/* Answers to an operator's request. Each request ends with a Verdict: an exit status and a message. */
#pragma once

#include "base/log.h"
#include "net/connection.h"

/* Borrows `failure`, which is NULL for success. */
static inline Pb__Verdict verdict_of(const GError *failure)
{
    Pb__Verdict verdict = PB__VERDICT__INIT;

    if (failure != NULL) {
        verdict.exit_status = error_is(failure, ERROR_CONFIG) ? 2 : 1;
        verdict.message = failure->message;
    }
    return verdict;
}

static inline void verdict_send(Connection *conn, const GError *failure)
{
    Pb__Verdict verdict = verdict_of(failure);

    CONNECTION_SEND(conn, VERDICT, verdict, &verdict);
}

/* Sends an agent's last reply to a request, with the verdict. */
static inline void reply_send_last(Connection *conn, const Pb__AgentRequest *request, Pb__Reply reply,
                                   const GError *failure)
{
    Pb__Verdict verdict = verdict_of(failure);

    reply.token = request->token;
    reply.source = request->source;
    reply.verdict = &verdict;
    CONNECTION_SEND(conn, REPLY, reply, &reply);
}

MUST_CHECK static inline bool verdict_check(const Pb__Verdict *verdict, GError **error)
{
    return verdict->exit_status == 0 ||
           error_from_peer(error, verdict->exit_status == 2 ? ERROR_CONFIG : ERROR_PROBLEM, verdict->message);
}

/* Adds what log_recall() gives to a reply that is on the heap. */
static inline void reply_add_events(Pb__Reply *reply, const char *who, const char *about)
{
    g_autoptr(GPtrArray) events = log_recall(who, about);

    for (guint i = 0; i < events->len; i++) {
        const LogEvent *kept = events->pdata[i];
        Pb__Event *event = MESSAGE_NEW(event);
        event->time_us = kept->time_us;
        event->level = kept->level;
        event->text = g_strdup(kept->text);
        MESSAGE_APPEND(reply, events, event);
    }
}
