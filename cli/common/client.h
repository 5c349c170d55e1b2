/* Sends a command's request to the hub, or to the active one of two, and waits for the answer. Every function here
 * blocks. */
#pragma once

#include "certs/certificate.h"
#include "cli/common/command.h"
#include "net/connection.h"
#include "proto/message.h"

enum {
    CLIENT_TIMEOUT_MS = 10000 /* for a request that the hub answers at once */
};

/* A frame for Exchange.request, which lasts until the end of the block. */
#define REQUEST(CASE, field, message)                                      \
    (&(Pb__Frame){.base = PROTOBUF_C_MESSAGE_INIT(&pb__frame__descriptor), \
                  .body_case = PB__FRAME__BODY_##CASE,                     \
                  .field = (message)})

/* Why there was no answer, in more detail than the error's code gives. */
typedef struct {
    bool has_timed_out;
    Rejection rejection;
} Ending;

typedef struct {
    const Pb__Frame *request;
    Pb__Frame__BodyCase answer; /* the kind of frame that ends the exchange */
    bool retries;               /* connects and asks again while the hub is unreachable */
    int64_t timeout_ms;         /* negative for none */
    const Pin *pin;             /* to connect without a certificate, for enrolment; otherwise NULL */
    Pb__Frame__BodyCase part;   /* the kind of frame that may come before the answer */
    GPtrArray *parts;           /* gets copies of their bodies, even if the exchange fails */
    Ending *ending;             /* filled in unless it is NULL */
    const Identity *identity;   /* whose certificate to use; NULL for the operator's */
    void (*on_part)(void *context, Connection *conn, const void *body); /* instead of `parts`; it must not block */
    void *context;
    bool cleans_up; /* SIGINT, SIGTERM and SIGHUP fail the exchange, and do not end the process */
} Exchange;

/* Returns the answer, and shows the hub's progress on a terminal until then. After a timeout, the error says what the
 * hub was waiting for. */
Pb__Frame *client_ask(const Config *config, const Exchange *exchange, GError **error);
/* For a request that is answered by parts and then by a verdict. Fails if the verdict is an error. */
MUST_CHECK bool client_collect(const Config *config, Exchange exchange, GError **error);
/* `identity` is as in an Exchange. */
Pb__Status *client_ask_status_as(const Config *config, const Identity *identity, Pb__StatusRequest *request,
                                 Ending *ending, GError **error);
Pb__Status *client_ask_status(const Config *config, Pb__StatusRequest *request, GError **error);

/* Blocks until the request succeeds, fails or times out. It keeps trying while the hub is unreachable. */
MUST_CHECK bool client_wait(const Invocation *invocation, Pb__Wait *request, GError **error);

typedef struct {
    Pb__Reply *hub_reply; /* from client_ask_role(); NULL if the hub did not answer */
    Identity role;        /* which role the hub understood */
    GPtrArray *replies;   /* from the agent */
    Ending ending;
} Answers;

/* Asks the agent that the first `word_count` arguments name: NAME, or a role and NAME. `answers` must start zeroed, and
 * may be partly filled after a failure. */
MUST_CHECK bool client_ask_agent(const Invocation *invocation, size_t word_count, Pb__AgentRequest request,
                                 Answers *answers, GError **error);
/* The same with all the arguments, for a subject to which the hub gives a reply of its own. */
MUST_CHECK bool client_ask_role(const Invocation *invocation, Pb__AgentRequest__Subject subject, Answers *answers,
                                GError **error);
void answers_clear(Answers *answers);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answers, answers_clear)
