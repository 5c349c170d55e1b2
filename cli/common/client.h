/* The operator's side of one exchange with the hub. */
#pragma once

#include "certs/certificate.h"
#include "config/config.h"
#include "net/connection.h"
#include "proto/message.h"

/* Why an exchange has had no answer, as far as its error's code does not tell. */
typedef struct {
    bool has_timed_out;
    Rejection rejection;
} Ending;

typedef struct {
    const Pb__Frame *request;
    Pb__Frame__BodyCase answer; /* the kind of frame that ends the exchange */
    bool is_patient;            /* keeps trying, and asks again, while the hub is not there */
    int64_t timeout_ms;         /* negative for none */
    const Pin *pin;             /* to ask as a guest; NULL as the operator */
    Pb__Frame__BodyCase part;   /* the kind of frame that may come before, */
    GPtrArray *parts;           /* and the array to which copies of those are added */
    Ending *ending;             /* to fill in, from zero; may be NULL */
} Exchange;

/* Returns the answer. Meanwhile it shows the hub's progress on a terminal; at the timeout, the error says what was
 * still missing. */
Pb__Frame *client_ask(const Config *config, const Exchange *exchange, GError **error);

/* For a request that is answered in parts, and then by a verdict, which is what this returns. It does not wait for a
 * hub that is not there. Adds the frames of the kind `part` to `parts`, also before a failure. */
MUST_CHECK bool client_collect(const Config *config, const Pb__Frame *request, int64_t timeout_ms,
                               Pb__Frame__BodyCase part, GPtrArray *parts, GError **error);

/* An array that owns the Pb__Replies of the agent with that role and name. */
GPtrArray *client_inquire(const Config *config, Role role, const char *name, Pb__AgentRequest inquiry,
                          int64_t timeout_ms, GError **error);

typedef struct {
    Pb__Reply *hubs;    /* NULL if even the hub has not answered */
    Identity role;      /* that the hub takes to be meant */
    GPtrArray *replies; /* the agent's */
    Ending ending;
} Answers;

/* Inquires of the role that `words` name: NAME, or a role and NAME. Fills in `answers`, which start zeroed, also before
 * a failure. */
MUST_CHECK bool client_address(const Config *config, char *const *words, Pb__AgentRequest__Subject subject,
                               int64_t timeout_ms, Answers *answers, GError **error);
void answers_clear(Answers *answers);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answers, answers_clear)

#define HINT_NO_HUB "is it running? `trailhub run` or `trailhub hub` starts it"
