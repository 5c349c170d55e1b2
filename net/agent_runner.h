/* An agent's work on one source: a thread that tries it again after each failure, and the report that tells the hub
 * how it stands. A passing failure (ERROR_RETRY) makes the agent offline, a lack of room pauses it, and any other stops
 * it; each stands, through further tries, until the work says that it has recovered. The operator's pause, a *hold*,
 * takes the place of any of them while it lasts. */
#pragma once

#include "net/connection.h"

/* A format, for an agent's role and name. */
#define RESUME_HINT "trailhub resume %s"
/* For a pause or a resumption that the agent has not confirmed. */
#define PAUSE_RECORDED_HINT "the hub has recorded the request, and the agent obeys it as soon as it can"

#define ABSENT_STANDBY_HINT "start that standby, or take its slot out of synchronized_standby_slots on the source"

typedef struct Runner Runner;

/* One try. It goes on until it fails, as it must once runner_latch() is cancelled; true asks for a new try at once. */
typedef bool (*RunnerWork)(void *context, Runner *runner, GError **error);

/* The state in which a failure leaves a role. */
Pb__State state_after(const GError *failure);

/* Sets the error that says that the operator has paused `who`, and how to end that. Returns false. */
bool paused_error(const char *who, GError **error);

/* --- On the loop's thread */

Runner *runner_start(const char *who, const char *source, bool is_paused, RunnerWork work, void *context);
/* Cancels the work for good, without waiting. */
void runner_stop(Runner *runner);
/* Stops, and waits for the thread. */
void runner_free(Runner *runner);
/* Says where reports go from now on, and sends the latest. NULL while there is no link. */
void runner_set_connection(Runner *runner, Connection *conn);
/* Cuts a back-off short. The next failure's report bears the token. */
void runner_retry(Runner *runner, uint64_t token);
/* Cancels the present try, or back-off, and begins another. */
void runner_restart(Runner *runner);
/* Does that too, if the hold changes. */
void runner_set_paused(Runner *runner, bool is_paused);
/* Sets the hold as a PAUSE or a RESUME asks. Answers a pause once the try that was engaged has ended. */
void runner_take_pause_request(Runner *runner, const Pb__AgentRequest *order);

/* --- From any thread */

Latch *runner_latch(Runner *runner);
/* A try calls this before it writes to a database or a trail. If it is false, the try must wait to be cancelled. */
MUST_CHECK bool runner_begin_writing(Runner *runner);
bool runner_is_paused(Runner *runner);
/* A reference to the link, or NULL. */
Connection *runner_connection(Runner *runner);
/* A copy of what the hub is told. */
Pb__Report *runner_report(Runner *runner);
/* Locks the report for a change; runner_publish() sends it and unlocks. `state` is what holds but for a failure. */
Pb__Report *runner_edit(Runner *runner);
void runner_publish(Runner *runner);
/* The work waits in place for room, or with NULL no longer does. */
void runner_set_disk_wait(Runner *runner, const GError *cause);
/* The work, though held, has found what would stop it, or with NULL no longer does. That is reported as a stop. */
void runner_set_paused_problem(Runner *runner, const GError *cause);
/* The work has got past what it last failed on. */
void runner_recovered(Runner *runner);
