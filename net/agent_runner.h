/* Runs an agent's work for one source on a thread, tries it again after each failure, and reports its state to the hub.
 *
 * After ERROR_RETRY the agent is offline, after ERROR_FULL it is paused, and after any other error it is stopped. That
 * state lasts through further tries, until runner_recovered(). While the operator has paused the agent, the report
 * shows that instead. */
#pragma once

#include "net/connection.h"
#include "net/pause.h"

/* A format, for an agent's role and name. */
#define RESUME_HINT "trailhub resume %s"
/* For a `pause` or `resume` that the agent has not confirmed. */
#define PAUSE_RECORDED_HINT "the hub has recorded the request, and the agent obeys it as soon as it can"

#define ABSENT_STANDBY_HINT "start that standby, or take its slot out of synchronized_standby_slots on the source"

typedef struct Runner Runner;

/* One try. It runs until it fails, and must fail once runner_latch() is cancelled. True asks for a new try at once. */
typedef bool (*RunnerWork)(void *context, Runner *runner, GError **error);

Pb__State state_after(const GError *failure);
/* `cause` may be NULL. */
void report_set_error(Pb__Report *report, Pb__State state, const GError *cause);

/* `next_try_ms` is by clock_ms(), and 0 during a try. */
Pb__Retry *retry_new(unsigned failures, int64_t next_try_ms);
/* Clocks may differ between hosts. So call the first when a message arrives, and the second before it is shown or
 * passed on. Both accept NULL. */
void retry_take_delay(Pb__Retry *retry);
void retry_update_delay(Pb__Retry *retry);

/* Sets the error "the operator has paused `who`", with a hint. Returns false. */
bool paused_error(const char *who, GError **error);

static inline bool request_is_pause_or_resume(const Pb__AgentRequest *request)
{
    return request->subject == PB__AGENT_REQUEST__SUBJECT__PAUSE ||
           request->subject == PB__AGENT_REQUEST__SUBJECT__RESUME;
}

static inline Pause pause_of_request(const Pb__AgentRequest *request)
{
    return (Pause){request->subject == PB__AGENT_REQUEST__SUBJECT__PAUSE, request->pause_version};
}

static inline Pause pause_of_welcome(const Pb__Welcome *welcome)
{
    return (Pause){welcome->is_paused, welcome->pause_version};
}

/* --- On the loop's thread */

Runner *runner_start(const char *who, const char *source, bool is_paused, RunnerWork work, void *context);
/* Cancels the work for good, without waiting. */
void runner_stop(Runner *runner);
/* Stops, and waits for the thread. */
void runner_free(Runner *runner);
/* Sends the latest report there, and all later ones. NULL while there is no connection. */
void runner_set_connection(Runner *runner, Connection *conn);
/* A capture reports to both hubs. An observer gets the reports too, and nothing else. */
void runner_add_observer(Runner *runner, Connection *conn);
void runner_remove_observer(Runner *runner, Connection *conn);
/* Ends a back-off early. The report of the next failure has this token. */
void runner_retry(Runner *runner, uint64_t token);
/* Cancels the present try, or back-off, and begins another. */
void runner_restart(Runner *runner);
/* The same, for a lost connection. If the try is between runner_hold() and runner_release(), it goes on until then. */
void runner_restart_soon(Runner *runner);
/* Does nothing unless pause_overrides() allows it. Also restarts, if this is a change. */
void runner_set_pause(Runner *runner, Pause pause);
/* Takes a PAUSE or RESUME request. Answers a pause only once the work has stopped writing. */
void runner_take_pause_request(Runner *runner, const Pb__AgentRequest *request);

/* --- From any thread */

Latch *runner_latch(Runner *runner);
/* The agent's role and name. */
const char *runner_who(const Runner *runner);
/* A try calls this before it writes to a database or a trail. If it returns false, the agent is paused, and the try
 * must wait to be cancelled. */
MUST_CHECK bool runner_begin_writing(Runner *runner);
bool runner_is_paused(Runner *runner);
/* Around work that can go on over another connection. The end of a try releases it too, but then cancels nothing. */
void runner_hold(Runner *runner);
void runner_release(Runner *runner);
/* A new reference, or NULL. */
Connection *runner_connection(Runner *runner);
/* A copy of what the hub is told. */
Pb__Report *runner_report(Runner *runner);
/* Locks the report for a change. runner_publish() sends it and unlocks. A failure overrides its `state`. */
Pb__Report *runner_edit(Runner *runner);
void runner_publish(Runner *runner);
/* Only unlocks. The change goes with the next report. */
void runner_end_edit(Runner *runner);
/* Says why the work is waiting for disk space, or with NULL that it no longer is. */
void runner_set_disk_wait(Runner *runner, const GError *cause);
/* While paused, the work has found a problem that would stop it. It is reported as a stop. NULL clears it. */
void runner_set_paused_problem(Runner *runner, const GError *cause);
/* The work has got past its last failure. */
void runner_recovered(Runner *runner);
