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
    GSList *observers; /* of Connection */
    Pb__Report *report;
    GError *failure;
    GError *disk_wait;
    GError *operator_pause;
    GError *paused_problem;
    bool is_writing;
    bool is_held;
    bool must_restart;         /* once it is released */
    GPtrArray *pause_requests; /* those from this connection that are not answered yet */
    unsigned failures;
    int64_t next_try_ms; /* 0 during a try */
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

void report_set_error(Pb__Report *report, Pb__State state, const GError *cause)
{
    /* An error may quote a value of any size, and a frame has a limit. */
    report->state = state;
    message_take_text(&report->error, text_abridged(cause != NULL ? cause->message : ""));
    message_take_text(&report->public_error, text_abridged(cause != NULL ? error_public(cause) : ""));
}

Pb__Retry *retry_new(unsigned failures, int64_t next_try_ms)
{
    Pb__Retry *retry = MESSAGE_NEW(retry);

    retry->failures = failures;
    retry->in_us = next_try_ms != 0 ? MAX(clock_until(next_try_ms), 1) * 1000 : 0;
    retry_take_delay(retry);
    return retry;
}

void retry_take_delay(Pb__Retry *retry)
{
    if (retry != NULL) {
        retry->in_us = CLAMP(retry->in_us, 0, G_TIME_SPAN_DAY);
        retry->at_us = retry->in_us > 0 ? g_get_real_time() + retry->in_us : 0;
    }
}

void retry_update_delay(Pb__Retry *retry)
{
    if (retry != NULL) {
        retry->in_us = MAX(retry->at_us - g_get_real_time(), 0);
    }
}

/* The members of a report that the runner sets in place of the work. */
static Pb__Report *describe_failure(const Runner *runner)
{
    const GError *cause = runner->disk_wait != NULL ? runner->disk_wait : runner->failure;
    Pb__Report *report = MESSAGE_NEW(report);

    report->state = runner->report->state;
    report->paused_by_operator = runner->operator_pause != NULL && !runner->is_writing;
    if (report->paused_by_operator && runner->paused_problem != NULL) {
        report_set_error(report, PB__STATE__STOPPED, runner->paused_problem);
    } else if (report->paused_by_operator) {
        report_set_error(report, PB__STATE__PAUSED, runner->operator_pause);
        if (runner->failure != NULL && state_after(runner->failure) == PB__STATE__STOPPED) {
            report->had_stopped = text_abridged(runner->failure->message);
            report->public_had_stopped = text_abridged(error_public(runner->failure));
        }
    } else if (cause != NULL) {
        report_set_error(report, state_after(cause), cause);
        report->retry = cause == runner->failure ? retry_new(runner->failures, runner->next_try_ms) : NULL;
    }
    return report;
}

/* Borrows from both. */
static Pb__Report merge_reports(const Pb__Report *of_work, const Pb__Report *of_failure)
{
    Pb__Report report = *of_work;

    report.state = of_failure->state;
    report.paused_by_operator = of_failure->paused_by_operator;
    report.error = of_failure->error;
    report.public_error = of_failure->public_error;
    report.had_stopped = of_failure->had_stopped;
    report.public_had_stopped = of_failure->public_had_stopped;
    report.retry = of_failure->retry;
    return report;
}

static void send_report(Runner *runner)
{
    g_autoptr(Pb__Report) failure = describe_failure(runner);
    Pb__Report report = merge_reports(runner->report, failure);

    if (runner->conn != NULL) {
        CONNECTION_SEND(runner->conn, REPORT, report, &report);
    }
    for (const GSList *each = runner->observers; each != NULL; each = each->next) {
        if (each->data != runner->conn) {
            CONNECTION_SEND(each->data, REPORT, report, &report);
        }
    }
}

Pb__Report *runner_report(Runner *runner)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);
    g_autoptr(Pb__Report) failure = describe_failure(runner);
    const Pb__Report report = merge_reports(runner->report, failure);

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

void runner_end_edit(Runner *runner)
{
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

static int64_t backoff_ms(Pb__State state, unsigned earlier_failures, int64_t took_ms)
{
    if (state != PB__STATE__STOPPED) {
        return clock_backoff(earlier_failures, OFFLINE_FIRST_MS, OFFLINE_LONGEST_MS);
    }
    /* A load that always fails near its end must not keep the databases busy. */
    const int64_t rest_ms = earlier_failures > 0 ? MIN(took_ms * REST_FACTOR, REST_LONGEST_MS) : 0;
    return rest_ms + clock_backoff(earlier_failures, STOPPED_FIRST_MS, STOPPED_LONGEST_MS);
}

/* Returns the time of the next try. */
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
    const int64_t next_try_ms = clock_ms() + backoff_ms(state, runner->failures++, took_ms);
    runner->next_try_ms = next_try_ms;
    runner_publish(runner);
    return next_try_ms;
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
    if (runner->next_try_ms != 0) {
        runner->next_try_ms = 0;
        send_report(runner);
    }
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

    runner->is_writing = runner->is_held = runner->must_restart = false;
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
        const int64_t deadline_ms = note_failure(runner, failure, token, clock_ms() - began_ms);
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
    runner_set_pause(runner, (Pause){is_paused, PAUSE_UNVERSIONED});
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
    g_slist_free_full(runner->observers, (GDestroyNotify)connection_unref);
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

void runner_add_observer(Runner *runner, Connection *conn)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);

    runner->observers = g_slist_prepend(runner->observers, connection_ref(conn));
    send_report(runner);
}

void runner_remove_observer(Runner *runner, Connection *conn)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);

    runner->observers = g_slist_remove(runner->observers, conn);
    connection_unref(conn);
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

void runner_restart_soon(Runner *runner)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);

    runner->must_restart = runner->is_held;
    if (!runner->is_held) {
        latch_cancel(runner->latch);
    }
}

void runner_hold(Runner *runner)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);
    runner->is_held = true;
}

void runner_release(Runner *runner)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);

    if (runner->must_restart) {
        latch_cancel(runner->latch);
    }
    runner->is_held = runner->must_restart = false;
}

/* Under the lock. The report has the version, so a hub that has missed the command learns of it. */
static void apply_pause(Runner *runner, Pause pause)
{
    const bool is_paused = pause.is_paused;
    g_autoptr(GError) failure = NULL;

    runner->report->is_told_to_pause = is_paused;
    runner->report->pause_version = pause.version;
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

void runner_set_pause(Runner *runner, Pause pause)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);

    if (pause_overrides(pause, (Pause){runner->report->is_told_to_pause, runner->report->pause_version})) {
        apply_pause(runner, pause);
    }
}

void runner_take_pause_request(Runner *runner, const Pb__AgentRequest *request)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&runner->lock);

    apply_pause(runner, pause_of_request(request));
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
