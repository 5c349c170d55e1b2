/* What all running commands of the operator share: progress reports, one final answer, and their lifetime. */
#pragma once

#include "hub/pair/pair.h"

typedef enum {
    REQUEST_WAIT,
    REQUEST_VERIFY,
    REQUEST_RELOAD,
    REQUEST_SEED,
    REQUEST_OTHER_RELOAD,
    REQUEST_REVOCATION,
    REQUEST_FOR_AGENT,
    REQUEST_ROW_SEARCH,
    REQUEST_UNCONFIRMED, /* any of those that has finished, but still waits for the other hub */
} RequestKind;

/* The first member of each command's struct. */
typedef struct {
    RequestKind kind;
    GDestroyNotify clear; /* frees the command's other members; may be NULL */
    HubState *hub;
    Connection *conn;     /* borrowed; NULL for a signal, which gets no answer */
    GString *waiting_for; /* the first thing that is still missing */
    Alarm *progress;
    GHashTable *notices; /* that have been sent */
    bool must_finish;    /* it has done something that cannot be undone, so it goes on without its connection */

    PairQuestion *question; /* while the other hub has not answered it */
    GError *other_failure;  /* that answer */
    const char *shared;     /* as given to request_share() */
    GError *failure;        /* for REQUEST_UNCONFIRMED: what it has finished with */
} OperatorRequest;

/* How long `verify` and `reload` wait for an agent that is offline. */
enum {
    REQUEST_GRACE_MS = 5000
};

/* Returns a zeroed struct of `size` bytes. The hub owns it until it is finished or abandoned. */
void *request_new(size_t size, RequestKind kind, GDestroyNotify clear, HubState *hub, Connection *conn);
/* Answers the operator, and frees the command. `failure` is NULL for success. */
void request_finish(OperatorRequest *request, const GError *failure);
/* Frees the commands that came over `conn`, without an answer. Those that must finish stay, until the hub
 * stops and passes NULL. */
void requests_abandon(HubState *hub, const Connection *conn);
/* Finishes the commands of that kind that came over `conn`. */
void requests_fail(HubState *hub, const Connection *conn, RequestKind kind, const GError *failure);
/* Whether a command from `conn` waits for the other hub's answer. */
bool requests_await_other_hub(const HubState *hub, const Connection *conn);
/* A new list of the running commands of one kind, oldest first. */
GList *requests_of_kind(const HubState *hub, RequestKind kind);
/* The first of that list, or NULL. */
void *requests_oldest(const HubState *hub, RequestKind kind);

/* These two do nothing without a standby. This one asks as pair_ask() does, and wakes the review at the answer. */
void request_ask_other_hub(OperatorRequest *request, uint64_t file_digest);
/* The command has stored something, such as a "pause". It will fail unless the other hub stores that too. */
void request_share(OperatorRequest *request, const char *what);

/* Shows the operator a text, even if progress is not shown. */
void request_notify(const OperatorRequest *request, const char *text);
/* Sets `waiting_for`, unless it is set already. `cause` may be empty. */
void request_note(OperatorRequest *request, const char *role, const char *name, const char *activity,
                  const char *cause);
/* Returns whether the agent is paused. If it is, tells the operator once, with the `consequence`. Only the first few
 * agents are named. */
bool request_report_pause(OperatorRequest *request, Role role, const char *name, const char *consequence);

/* An array with copies of the names, or of all spokes' names if `count` is 0. Fails with ERROR_CONFIG. */
GPtrArray *request_choose_spokes(const OperatorRequest *request, char *const *names, size_t count, GError **error);
