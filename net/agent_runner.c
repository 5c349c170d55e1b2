#include "net/agent_runner.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "net/replies.h"

enum {
    OFFLINE_FIRST_MS = 50,
    OFFLINE_LONGEST_MS = 3000,
    STOPPED_FIRST_MS = 1000,
    STOPPED_LONGEST_MS = 10000,
    REST_FACTOR = 10,
    REST_LONGEST_MS = 3600000,
};

struct Runner {
    char *who;
    RunnerWork work;
    void *context;
    Latch *latch;
    GThread *thread;

    GMutex lock; /* guards the rest */
    Connection *conn;
    Pb__Report *report;
    GError *failure;
    GError *disk_wait;
    GError *operator_pause;
    GError *paused_problem;
    bool is_writing;
    GPtrArray *pause_requests; /* those from this connection that are not answered yet */
    unsigned failures;
    uint64_t retry_token;
    bool stopping;
};

Pb__State state_after(const GError *failure)
{
    if (error_is(failure, ERROR_FULL)) {
        return PB__STATE__PAUSED;
    }
    return error_is(failure, ERROR_RETRY) ? PB__STATE__OFFLINE : PB__STATE__STOPPED;
}

bool paused_error(const char *who, GError **error)
{
    error_set(error, ERROR_PROBLEM, "the operator has paused %s", who);
    return error_hint(error, RESUME_HINT, who);
}

/* Borrows from the runner. */
static Pb__Report current_report(const Runner *runner)
{
    const GError *cause = runner->disk_wait != NULL ? runner->disk_wait : runner->failure;
    Pb__Report report = *runner->report;

    report.paused_by_operator = runner->operator_pause != NULL && !runner->is_writing;
    if (report.paused_by_operator && runner->paused_problem != NULL) {
        report.state = PB__STATE__STOPPED;
        report.error = runner->paused_problem->message;
    } else if (report.paused_by_operator) {
        report.state = PB__STATE__PAUSED;
        report.error = runner->operator_pause->message;
        if (runner->failure != NULL && state_after(runner->failure) == PB__STATE__STOPPED) {
            report.had_stopped = runner->failure->message;
        }
    } else if (cause != NULL) {
        report.state = state_after(cause);
        report.error = cause->message;
    }
    return report;
}

static void send_report(Runner *runner)
{
    Pb__Report report = current_report(runner);
    /* An error may quote a value of any size, and a frame has a limit. */
    g_autofree char *abridged = text_abridged(report.error);
    g_autofree char *had_stopped = text_abridged(report.had_stopped);

    report.error = abridged;
    report.had_stopped = had_stopped;
    if (runner->conn != NULL) {
        CONNECTION_SEND(runner->conn, REPORT, report, &report);
    }
}

Pb__Report *runner_report(Runner *runner)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);
    const Pb__Report report = current_report(runner);

    return message_copy(&report);
}

Pb__Report *runner_edit(Runner *runner)
{
    g_mutex_lock(&runner->lock);
    return runner->report;
}

void runner_publish(Runner *runner)
{
    send_report(runner);
    g_mutex_unlock(&runner->lock);
}

void runner_recovered(Runner *runner)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);

    if (runner->failure != NULL) {
        g_clear_error(&runner->failure);
        runner->failures = 0;
        log_info(runner->who, "continues");
        send_report(runner);
    }
}

void runner_set_disk_wait(Runner *runner, const GError *cause)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);

    if (error_equal(cause, runner->disk_wait)) {
        return;
    }
    if (cause != NULL) {
        log_error(runner->who, "pauses", cause);
    } else {
        log_info(runner->who, "continues after its pause");
    }
    g_clear_error(&runner->disk_wait);
    runner->disk_wait = cause != NULL ? g_error_copy(cause) : NULL;
    send_report(runner);
}

void runner_set_paused_problem(Runner *runner, const GError *cause)
{
    Pb__Report *report = runner_edit(runner);

    g_clear_error(&runner->paused_problem);
    if (cause != NULL) {
        runner->paused_problem = g_error_copy(cause);
        report->failed_try = runner->retry_token;
    }
    runner_publish(runner);
}

/* Returns how long to back off. */
static int64_t note_failure(Runner *runner, const GError *failure, uint64_t token, int64_t took_ms)
{
    static const char *const verbs[] = {
        [PB__STATE__PAUSED] = "pauses", [PB__STATE__OFFLINE] = "will try again", [PB__STATE__STOPPED] = "stopped"};
    const Pb__State state = state_after(failure);
    Pb__Report *report = runner_edit(runner);

    if (!error_equal(failure, runner->failure)) {
        log_error(runner->who, verbs[state], failure);
    }
    if (runner->failure == NULL || runner->failure->code != failure->code) {
        runner->failures = 0;
    }
    g_clear_error(&runner->disk_wait);
    g_clear_error(&runner->failure);
    runner->failure = g_error_copy(failure);
    report->failed_try = token;
    const unsigned failures = runner->failures++;
    runner_publish(runner);
    if (state != PB__STATE__STOPPED) {
        return clock_backoff(failures, OFFLINE_FIRST_MS, OFFLINE_LONGEST_MS);
    }
    /* A load that always fails near its end must not keep the databases busy. */
    const int64_t rest_ms = failures > 0 ? MIN(took_ms * REST_FACTOR, REST_LONGEST_MS) : 0;
    return rest_ms + clock_backoff(failures, STOPPED_FIRST_MS, STOPPED_LONGEST_MS);
}

static bool retry_is_due(Runner *runner, uint64_t token)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);
    return runner->retry_token != token;
}

static bool begin_try(Runner *runner, uint64_t *token)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);

    latch_resume(runner->latch);
    *token = runner->retry_token;
    return !runner->stopping;
}

bool runner_begin_writing(Runner *runner)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);

    runner->is_writing = runner->operator_pause == NULL;
    return runner->is_writing;
}

bool runner_is_paused(Runner *runner)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);
    return runner->operator_pause != NULL;
}

static void answer_pause_requests(Runner *runner, const GError *failure)
{
    for (guint i = 0; runner->conn != NULL && i < runner->pause_requests->len; i++) {
        reply_send_last(runner->conn, runner->pause_requests->pdata[i], (Pb__Reply)PB__REPLY__INIT, failure);
    }
    g_ptr_array_set_size(runner->pause_requests, 0);
}

static bool try_work(Runner *runner, GError **error)
{
    const bool tries_again = runner->work(runner->context, runner, error);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);

    runner->is_writing = false;
    if (runner->operator_pause != NULL) {
        /* A paused agent no longer waits for disk space. */
        g_clear_error(&runner->disk_wait);
        send_report(runner);
        answer_pause_requests(runner, NULL);
    }
    return tries_again;
}

static void *run(void *context)
{
    Runner *runner = context;
    uint64_t token = 0;

    while (begin_try(runner, &token)) {
        g_autoptr(GError) failure = NULL;
        const int64_t began_ms = clock_ms();
        if (try_work(runner, &failure) || latch_is_cancelled(runner->latch)) {
            continue;
        }
        const int64_t deadline_ms = clock_ms() + note_failure(runner, failure, token, clock_ms() - began_ms);
        while (clock_ms() < deadline_ms && !retry_is_due(runner, token) &&
               latch_wait(runner->latch, clock_until(deadline_ms), NULL)) {
        }
    }
    return NULL;
}

Runner *runner_start(const char *who, const char *source, bool is_paused, RunnerWork work, void *context)
{
    Runner *runner = g_new(Runner, 1);

    *runner = (Runner){.who = g_strdup(who), .work = work, .context = context, .latch = latch_new()};
    g_mutex_init(&runner->lock);
    runner->report = MESSAGE_NEW(report);
    runner->report->source = g_strdup(source);
    runner->report->state = PB__STATE__OFFLINE;
    runner->report->position = MESSAGE_NEW(position);
    runner->pause_requests = g_ptr_array_new_with_free_func(message_free);
    runner_set_paused(runner, is_paused);
    runner->thread = g_thread_new(who, run, runner);
    return runner;
}

void runner_stop(Runner *runner)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);

    runner->stopping = true;
    latch_cancel(runner->latch);
}

void runner_free(Runner *runner)
{
    runner_stop(runner);
    g_thread_join(runner->thread);
    g_clear_pointer(&runner->conn, connection_unref);
    g_clear_error(&runner->failure);
    g_clear_error(&runner->disk_wait);
    g_clear_error(&runner->operator_pause);
    g_clear_error(&runner->paused_problem);
    g_ptr_array_unref(runner->pause_requests);
    message_free(runner->report);
    latch_free(runner->latch);
    g_mutex_clear(&runner->lock);
    g_free(runner->who);
    g_free(runner);
}

void runner_set_connection(Runner *runner, Connection *conn)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);

    if (conn != runner->conn) {
        g_ptr_array_set_size(runner->pause_requests, 0);
    }
    g_clear_pointer(&runner->conn, connection_unref);
    runner->conn = conn != NULL ? connection_ref(conn) : NULL;
    send_report(runner);
    latch_wake(runner->latch);
}

void runner_retry(Runner *runner, uint64_t token)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);

    runner->retry_token = token;
    latch_wake(runner->latch);
}

void runner_restart(Runner *runner)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);
    latch_cancel(runner->latch);
}

void runner_set_paused(Runner *runner, bool is_paused)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);
    g_autoptr(GError) failure = NULL;

    if (is_paused == (runner->operator_pause != NULL)) {
        return;
    }
    if (is_paused) {
        paused_error(runner->who, &runner->operator_pause);
    } else {
        g_clear_error(&runner->operator_pause);
        error_set(&failure, ERROR_PROBLEM, "%s was resumed before it had stopped", runner->who);
        answer_pause_requests(runner, failure);
    }
    log_info(runner->who, "%s its work on %s, as the operator asks", is_paused ? "pauses" : "resumes",
             runner->report->source);
    send_report(runner);
    latch_cancel(runner->latch);
}

void runner_take_pause_request(Runner *runner, const Pb__AgentRequest *request)
{
    runner_set_paused(runner, request->subject == PB__AGENT_REQUEST__SUBJECT__PAUSE);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);
    g_ptr_array_add(runner->pause_requests, message_copy(request));
    if (runner->operator_pause == NULL || !runner->is_writing) {
        answer_pause_requests(runner, NULL);
    }
}

Latch *runner_latch(Runner *runner)
{
    return runner->latch;
}

const char *runner_who(const Runner *runner)
{
    return runner->who;
}

Connection *runner_connection(Runner *runner)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);
    return runner->conn != NULL ? connection_ref(runner->conn) : NULL;
}
