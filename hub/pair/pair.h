/* A hub's exchange with the other hub of hub.address. Neither hub ever waits for the other, except to confirm an
 * operator's command. For the event loop's thread. */
#pragma once

#include "hub/pair/pair_link.h"
#include "hub/state/hub_state.h"

typedef struct {
    /* Fails unless the hub could reload its file, and would then have a configuration with this digest. */
    bool (*check_file)(HubState *hub, uint64_t digest, GError **error);
    /* Reloads the file, because the other hub has. */
    void (*reload)(HubState *hub);
    /* The other hub has told of a pause, a revocation or an enrolment. */
    void (*records_changed)(void *context);
    void *context;
} PairHost;

/* The hub must have a standby. */
Pair *pair_new(HubState *hub, const PairHost *host);
/* Call this when no connection and no question is left. */
void pair_free(Pair *pair);
PairLink *pair_link(const Pair *pair);

/* Call this after the hub has changed a record, its duty or its configuration. Accepts NULL. */
void pair_note_change(Pair *pair);

typedef struct PairQuestion PairQuestion;

/* `failure` is NULL if the other hub has agreed. It is ERROR_RETRY if that was not reached, and names it. The question
 * is freed before the call. */
typedef void (*PairAnswerHandler)(void *context, const GError *failure);

/* Calls the handler on a later turn, within a few seconds: when the other hub has stored all that this one has now.
 * Unless `file_digest` is 0, the other hub must also pass check_file(). */
PairQuestion *pair_ask(Pair *pair, uint64_t file_digest, PairAnswerHandler handler, void *context);
void pair_question_cancel(PairQuestion *question);
