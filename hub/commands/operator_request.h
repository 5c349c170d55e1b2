/* What an operator's long requests share: word of their progress now and then, and one verdict. */
#pragma once

#include "hub/state/hub_state.h"

typedef struct {
    HubState *hub;
    Connection *conn;     /* borrowed; NULL for a signal, which gets no answer */
    GString *waiting_for; /* the first thing that is still missing */
    Alarm *progress;
    bool is_timed; /* it must be reviewed even if nothing changes */
    bool has_answered;
    GHashTable *told; /* the notices so far */
} OperatorRequest;

/* How long an agent may be away before a request that does not wait for it gives up. */
enum {
    REQUEST_GRACE_MS = 5000
};

/* The petition must not move. */
void request_open(OperatorRequest *petition, HubState *hub, Connection *conn, bool is_timed);
void request_close(OperatorRequest *petition);

/* Does nothing if something else is missing already. `cause` may be empty. */
void request_note(OperatorRequest *petition, const char *role, const char *name, const char *activity,
                  const char *cause);
/* Whether the operator has paused that agent. If so, says that once, with its `consequence`; after a few it stays
 * silent. */
bool request_report_pause(OperatorRequest *petition, Role role, const char *name, const char *consequence);
/* `failure` is NULL for success. */
void request_answer(OperatorRequest *petition, const GError *failure);

/* An array that owns the names, or all of the file's if there are none. Fails with ERROR_CONFIG. */
GPtrArray *request_choose_spokes(const OperatorRequest *petition, char *const *names, size_t count, GError **error);
