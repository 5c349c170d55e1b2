/* The operator's side of one exchange with the hub. */
#pragma once

#include "certs/certificate.h"
#include "config/config.h"
#include "proto/message.h"

typedef struct {
    const Pb__Frame *request;
    Pb__Frame__BodyCase answer; /* the kind of frame that ends the exchange */
    bool is_patient;            /* keeps trying, and asks again, while the hub is not there */
    int64_t timeout_ms;         /* negative for none */
    const Pin *pin;             /* to ask as a guest; NULL as the operator */
} Exchange;

/* Returns the answer. Meanwhile it shows the hub's progress on a terminal; at the timeout, the error says what was
 * still missing. */
Pb__Frame *client_ask(const Config *config, const Exchange *exchange, GError **error);
