/* How the hub ends an operator's request. */
#pragma once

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

/* An agent's last word on an inquiry. */
static inline void reply_send_last(Connection *conn, const Pb__AgentRequest *inquiry, Pb__Reply reply,
                                   const GError *failure)
{
    Pb__Verdict verdict = verdict_of(failure);

    reply.token = inquiry->token;
    reply.source = inquiry->source;
    reply.verdict = &verdict;
    CONNECTION_SEND(conn, REPLY, reply, &reply);
}

MUST_CHECK static inline bool verdict_check(const Pb__Verdict *verdict, GError **error)
{
    return verdict->exit_status == 0 ||
           error_from_peer(error, verdict->exit_status == 2 ? ERROR_CONFIG : ERROR_PROBLEM, verdict->message);
}
