#include "hub/status/notices.h"

#include "base/error.h"
#include "base/text.h"
#include "certs/identity.h"
#include "certs/validity.h"
#include "hub/status/hubs_view.h"
#include "hub/status/status_summary.h"
#include "net/agent_runner.h"

#include <inttypes.h>

#define DROPPED "the hub has dropped its backlog, and its tables will be copied again"

typedef enum {
    NOTICE_NOTE,
    NOTICE_WARNING,
    NOTICE_ERROR,
} NoticeSeverity;

typedef struct {
    NoticeSeverity severity;
    const char *kind; /* one word, shared by similar notices */
    const char *role; /* NULL if it is not about an agent */
    const char *name; /* of that agent; borrowed from the status */
    char *message;    /* owned; printable; has hints in the same form as an error */
    int64_t lag_us;   /* of that agent */
} Notice;

/* The agent that the next notices are about. */
typedef struct {
    GArray *notices;
    const Pb__Status *status;
    Role role;
    const char *name; /* NULL if they are not about an agent */
    const Pb__AgentStatus *agent;
    const char *who;
} NoticeSubject;

/* Make text from other processes printable before passing it here. Otherwise it could add a false hint line. */
G_GNUC_PRINTF(4, 5)
static void add(const NoticeSubject *subject, NoticeSeverity severity, const char *kind, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, g_strdup_vprintf);
    const Notice notice = {severity,
                           kind,
                           subject->name != NULL ? role_name(subject->role) : NULL,
                           subject->name,
                           error_printable(text),
                           subject->agent != NULL ? subject->agent->lag_us : 0};
    g_array_append_val(subject->notices, notice);
}

static char *printable_of(const char *text)
{
    return text_printable(text, strlen(text));
}

static char *listing_of_tables(const GPtrArray *labels)
{
    g_autofree char *listing = text_list(labels, TEXT_LIST_BRIEF);
    return printable_of(listing);
}

static void note_tables(const NoticeSubject *subject, const char *kind, const char *who, const char *what,
                        char *const *labels, size_t count)
{
    if (count > 0) {
        g_autofree char *listing = listing_of_tables(&(GPtrArray){(void **)labels, (guint)count});
        add(subject, NOTICE_NOTE, kind, "%s %s: %s", who, what, listing);
    }
}

static char *duration_of(int64_t duration_us)
{
    return text_duration(status_seconds(duration_us));
}

static char *describe_backlog(const NoticeSubject *subject)
{
    const Pb__AgentStatus *agent = subject->agent;
    g_autofree char *size = text_size(agent->backlog_bytes);
    g_autofree char *lag = duration_of(agent->lag_us);

    if (subject->role == ROLE_CAPTURE) {
        return g_strdup("the source holds WAL for it meanwhile");
    }
    if (subject->role == ROLE_INGEST) {
        return g_strdup("if it is not running, the feed must keep its records meanwhile");
    }
    if (agent->is_dropped) {
        return g_strdup(DROPPED);
    }
    return agent->backlog_bytes > 0 ? g_strdup_printf("%s of changes wait for it, in %s of trail", lag, size)
                                    : g_strdup("no change waits for it");
}

static void note_pause(const NoticeSubject *subject, const char *circumstance)
{
    const char *cause = subject->agent->report->had_stopped;
    g_autofree char *words = g_strconcat(role_name(subject->role), " ", subject->name, NULL);

    add(subject, NOTICE_WARNING, "paused", "%s paused: by the operator%s%s%s" HINT_LEAD RESUME_HINT, subject->who,
        circumstance, cause[0] != '\0' ? "; it had stopped: " : "", cause, words);
}

static char *describe_removal(const NoticeSubject *subject)
{
    if (subject->role == ROLE_INGEST) {
        return g_strdup("remove the source's feed from the configuration, and restart the hub");
    }
    return g_strconcat(subject->role == ROLE_CAPTURE
                           ? "drop its slot on the source: trailhub unprepare --source "
                           : "remove it from the configuration, reload, and run: trailhub retire ",
                       subject->name, NULL);
}

static void note_absence(const NoticeSubject *subject)
{
    const Pb__AgentStatus *agent = subject->agent;
    g_autofree char *age = duration_of(agent->absence->age_us);
    g_autofree char *backlog = describe_backlog(subject);
    g_autofree char *since = g_strdup_printf(
        agent->absence->is_since_start ? "not connected since the hub started, %s ago" : "not connected for %s", age);

    if (agent->paused_by_operator) {
        g_autofree char *circumstance = g_strdup_printf(", and %s; %s", since, backlog);
        note_pause(subject, circumstance);
        return;
    }
    g_autofree char *removal = describe_removal(subject);
    add(subject, NOTICE_ERROR, "offline",
        "%s offline: %s; %s" HINT_LEAD
        "start `trailhub %s %s` on its host; if that runs, its log says why it cannot reach "
        "the hub" HINT_LEAD "if it is gone for good, %s",
        subject->who, since, backlog, role_name(subject->role), subject->name, removal);
}

static char *describe_retry(const Pb__Retry *retry)
{
    if (retry == NULL || retry->in_us == 0) {
        return g_strdup(retry == NULL ? "it keeps trying by itself" : "it is trying again now");
    }
    g_autofree char *delay = duration_of(retry->in_us);
    return g_strconcat("it tries again by itself in ", delay, NULL);
}

static void note_error(const NoticeSubject *subject)
{
    const Pb__Report *report = subject->agent->report;
    const char *state = status_state_name(report->state);
    const char *offline_remedy = subject->role == ROLE_INGEST ? "check that the copy and the feed can be reached; "
                                                              : "check that its database is up and can be reached; ";
    const char *remedy = report->state == PB__STATE__OFFLINE ? offline_remedy : "fix the cause; ";
    const bool has_hint = error_has_hint(report->error);
    g_autofree char *retry = describe_retry(report->retry);
    g_autofree char *hint =
        has_hint && report->retry == NULL ? g_strdup("") : g_strconcat(HINT_LEAD, has_hint ? "" : remedy, retry, NULL);

    add(subject, report->state >= PB__STATE__OFFLINE ? NOTICE_ERROR : NOTICE_WARNING, state, "%s %s: %s%s",
        subject->who, state, report->error[0] != '\0' ? report->error : "it has not started work yet", hint);
}

static void note_load(const NoticeSubject *subject)
{
    const Pb__AgentStatus *agent = subject->agent;
    g_autofree char *text = status_load_text(agent->load);
    g_autofree char *progress = printable_of(text);

    if (agent->absence != NULL) {
        g_autofree char *age = duration_of(agent->absence->age_us);
        add(subject, agent->has_failed_load ? NOTICE_ERROR : NOTICE_WARNING, "loading",
            "%s is loading %s; its link dropped %s ago", subject->who, progress, age);
    } else if (agent->report->error[0] != '\0') {
        add(subject, agent->has_failed_load ? NOTICE_ERROR : NOTICE_WARNING, "loading",
            "%s is loading %s; its last try failed: %s", subject->who, progress, agent->report->error);
    } else {
        add(subject, NOTICE_NOTE, "loading", "%s is loading %s", subject->who, progress);
    }
}

/* Only for the role that causes the lag, and only if its state does not explain the lag already. */
static void note_lag(const NoticeSubject *subject, const char *who, int64_t lag_us, int64_t hop_us, const char *hint)
{
    const LagLevel level = status_lag_level(subject->status, lag_us);
    const bool is_inherited = status_lag_level(subject->status, lag_us - hop_us) != LAG_NORMAL &&
                              status_lag_level(subject->status, hop_us) == LAG_NORMAL;

    if (level != LAG_NORMAL && !is_inherited && subject->agent->report->state < PB__STATE__PAUSED) {
        g_autofree char *lag = duration_of(lag_us);
        add(subject, level == LAG_ALARM ? NOTICE_ERROR : NOTICE_WARNING, "lag",
            "%s lags by %s, which is more than hub.lag_%s" HINT_LEAD "%s", who, lag, status_level_name(level), hint);
    }
}

static void note_state(const NoticeSubject *subject)
{
    const Pb__AgentStatus *agent = subject->agent;
    const Pb__Report *report = agent->report;
    /* A failure on the hub replaces the agent's state and error. */
    const bool is_only_paused =
        report->paused_by_operator && report->state == PB__STATE__PAUSED && agent->hub_state == PB__STATE__STREAMING;

    if (agent->absence != NULL && report->state != PB__STATE__LOADING) {
        note_absence(subject);
        return;
    }
    if (agent->load != NULL && subject->role == ROLE_SPOKE) {
        note_load(subject);
    } else if (!is_only_paused && (report->error[0] != '\0' || report->state == PB__STATE__OFFLINE)) {
        note_error(subject);
    }
    if (report->paused_by_operator || agent->paused_by_operator) {
        note_pause(subject, report->paused_by_operator ? "" : ", but it has not answered yet");
    }
}

static void note_transaction(const NoticeSubject *subject, const Pb__OpenTransaction *open)
{
    g_autofree char *age = duration_of(open->age_us);
    g_autofree char *user = printable_of(open->user);
    g_autofree char *which = open->pid != 0 ? g_strdup_printf("pid %u", open->pid) : g_strdup("prepared");
    g_autofree char *hint =
        open->pid != 0
            ? g_strdup_printf("SELECT pg_terminate_backend(%u)", open->pid)
            : g_strdup_printf("SELECT gid, database FROM pg_prepared_xacts WHERE transaction = '%u'" HINT_LEAD
                              "and then, in that database, ROLLBACK PREPARED with that gid",
                              open->xid);

    add(subject, NOTICE_WARNING, "transaction",
        "source %s has had a transaction open for %s (%s, user %s), which holds WAL and delays loads" HINT_LEAD
        "ask its owner to end it, or run on the source: %s",
        subject->name, age, which, user, hint);
}

static void note_server(const NoticeSubject *subject)
{
    const Pb__Gauges *gauges = subject->agent->report->gauges;
    const char *fault = status_server_fault(subject->agent);

    if (fault != NULL) {
        add(subject, NOTICE_ERROR, "release", "source %s is not safe to read: %s", subject->name, fault);
    }
    for (size_t i = 0; gauges != NULL && i < gauges->n_absent_standbys; i++) {
        g_autofree char *slot = printable_of(gauges->absent_standbys[i]);
        add(subject, NOTICE_WARNING, "standby",
            "%s waits for the source's standby with the slot %s, which is not connected" HINT_LEAD ABSENT_STANDBY_HINT,
            subject->who, slot);
    }
    if (gauges != NULL && gauges->patroni_risk[0] != '\0') {
        add(subject, gauges->patroni_risk_is_certain ? NOTICE_WARNING : NOTICE_NOTE, "patroni", "source %s: %s",
            subject->name, gauges->patroni_risk);
    }
    for (size_t i = 0; i < subject->agent->report->n_stale_slots; i++) {
        add(subject, NOTICE_WARNING, "stale_slot", "source %s: %s", subject->name,
            subject->agent->report->stale_slots[i]);
    }
}

static void note_problems(const NoticeSubject *subject)
{
    const Pb__AgentStatus *agent = subject->agent;

    for (size_t i = 0; i < agent->n_problems; i++) {
        add(subject, NOTICE_ERROR, "table", "%s cannot replicate a table: %s%s", subject->who, agent->problems[i],
            error_has_hint(agent->problems[i]) ? "" : HINT_LEAD "trailhub check");
    }
}

static void note_ingest(const NoticeSubject *subject)
{
    const Pb__AgentStatus *agent = subject->agent;
    const Pb__FeedProgress *feed = status_feed_progress(agent);
    g_autoptr(GPtrArray) diverged = g_ptr_array_new();

    note_state(subject);
    note_problems(subject);
    note_lag(subject, subject->who, agent->lag_us, agent->lag_us,
             feed->is_behind ? "it is applying records that wait; if the lag does not fall, "
                               "look for a lock in the copy's pg_stat_activity"
                             : "the records were already old when they arrived; check what "
                               "writes the feed, and Oracle's clock and time zone");
    if (status_diverged(agent->report, diverged) > 0) {
        g_autofree char *listing = listing_of_tables(diverged);
        add(subject, NOTICE_WARNING, "diverged",
            "%s has skipped changes, so the copy may differ from Oracle in: %s" HINT_LEAD
            "to see them, and how to fix it: trailhub discards %s",
            subject->who, listing, subject->name);
    }
    if (feed->n_missing > 0) {
        g_autofree char *listing = listing_of_tables(&(GPtrArray){(void **)feed->missing, (guint)feed->n_missing});
        add(subject, NOTICE_NOTE, "missing",
            "the copy of %s lacks tables that the configuration lists: %s" HINT_LEAD
            "if Oracle has rows in one, check its spelling, and fill it in the copy; until then no spoke gets it, or "
            "a table that follows it",
            subject->name, listing);
    }
}

static void note_source(const NoticeSubject *subject)
{
    const Pb__AgentStatus *agent = subject->agent;
    const int64_t capture_lag_us = status_capture_lag_us(agent);
    g_autofree char *hub = g_strconcat("the hub, for source ", subject->name, ",", NULL);

    note_state(subject);
    note_server(subject);
    note_lag(
        subject, subject->who, capture_lag_us, status_stage(agent->stage)->hop_us,
        "it may be reading a large transaction; if not, check how busy the source is, and capture's disk and network");
    note_lag(subject, hub, agent->lag_us, agent->lag_us - capture_lag_us,
             "check the network from capture, and the hub's disk");
    note_problems(subject);
    if (agent->keeps_other_rules) {
        add(subject, NOTICE_WARNING, "rules",
            "the active hub's configuration differs from the rules in force for source %s; those stay, because the "
            "other "
            "hub may have changed them" HINT_LEAD
            "give both hubs the configuration that you want, and run: trailhub reload",
            subject->name);
    }
    note_tables(subject, "seeding", hub, "has not yet read these tables into its row store", agent->unfilled,
                agent->n_unfilled);
    for (size_t i = 0; i < agent->n_skipped_tables; i++) {
        g_autofree char *cause = printable_of(agent->skipped_tables[i]);
        add(subject, NOTICE_WARNING, "stray",
            "%s sends a table to no spoke: %s" HINT_LEAD
            "give it an entry of its own, with a rule or `skip: true`, and run: trailhub reload",
            subject->who, cause);
    }
    if (agent->report->waiting_for[0] != '\0') {
        add(subject, NOTICE_WARNING, "load",
            "%s cannot begin a load before the end of: %s" HINT_LEAD "the load begins by itself when that has ended",
            subject->who, agent->report->waiting_for);
    }
    for (size_t i = 0; i < agent->report->n_busy_tables; i++) {
        g_autofree char *cause = printable_of(agent->report->busy_tables[i]->cause);
        add(subject, NOTICE_WARNING, "busy",
            "%s cannot copy a busy table: %s" HINT_LEAD
            "it is tried again by itself, and must stay free of exclusive locks for as long as its copy takes",
            subject->who, cause);
    }
    for (size_t i = 0; i < agent->n_transactions; i++) {
        note_transaction(subject, agent->transactions[i]);
    }
    for (size_t i = 0; i < agent->n_unrouted; i++) {
        g_autofree char *table = printable_of(agent->unrouted[i]->table);
        add(subject, NOTICE_NOTE, "unrouted",
            "%s has rows for no spoke: %" PRIu64 " when it was last scanned, and %" PRIu64
            " inserted or updated since the hub started",
            table, agent->unrouted[i]->rows, agent->unrouted[i]->changes);
    }
}

static void note_spoke(const NoticeSubject *subject)
{
    const Pb__Report *report = subject->agent->report;
    g_autoptr(GPtrArray) diverged = g_ptr_array_new();

    note_state(subject);
    note_lag(
        subject, subject->who, subject->agent->lag_us, status_stage(subject->agent->stage)->hop_us,
        report->state == PB__STATE__LOADING
            ? "it catches up once its load has ended"
            : "look for a lock or a slow statement on the target (on PostgreSQL, in pg_stat_activity), and check the "
              "spoke's network");
    if (subject->agent->is_dropped && subject->agent->absence == NULL) {
        add(subject, NOTICE_WARNING, "dropped", "%s has fallen too far behind: " DROPPED, subject->who);
    }
    if (report->sequence_problem[0] != '\0') {
        add(subject, NOTICE_ERROR, "sequence", "%s %s" HINT_LEAD "then: trailhub wait %s", subject->who,
            report->sequence_problem, subject->name);
    }
    if (status_diverged(report, diverged) > 0) {
        g_autofree char *listing = listing_of_tables(diverged);
        add(subject, NOTICE_WARNING, "diverged",
            "%s has skipped changes, and has diverged in: %s" HINT_LEAD "to see them: trailhub discards %s" HINT_LEAD
            "to fix the tables: trailhub verify --repair %s",
            subject->who, listing, subject->name, subject->name);
    }
    if (report->n_needs_load > 0 && report->interruption[0] != '\0') {
        add(subject, NOTICE_WARNING, "interrupted", "%s tries a load again, because the last was interrupted: %s",
            subject->who, report->interruption);
    }
    note_tables(subject, "awaiting", subject->who, "needs to copy", report->needs_load, report->n_needs_load);
    note_tables(subject, "retired", subject->who, "keeps the rows of tables that are no longer replicated",
                report->retired, report->n_retired);
}

static int compare(const void *left_place, const void *right_place)
{
    const Notice *left = left_place;
    const Notice *right = right_place;
    const int by_role = g_strcmp0(left->role, right->role);

    if (left->severity != right->severity) {
        return (int)right->severity - (int)left->severity;
    }
    /* Kinds are in reverse order, which puts "stopped" before "offline", and that before "lag". */
    const int by_kind = by_role != 0 ? by_role : strcmp(right->kind, left->kind);
    return by_kind != 0 ? by_kind : (right->lag_us > left->lag_us) - (right->lag_us < left->lag_us);
}

static void note_hub(void *notices, bool is_warning, const char *kind, const char *message)
{
    add(&(NoticeSubject){.notices = notices}, is_warning ? NOTICE_WARNING : NOTICE_NOTE, kind, "%s", message);
}

static GArray *notices_of(const Pb__Status *status)
{
    GArray *notices = g_array_new(FALSE, FALSE, sizeof(Notice));

    for (size_t i = 0; i < status->n_ingests; i++) {
        const char *name = status->ingests[i]->report->source;
        g_autofree char *who = g_strconcat("ingest ", name, NULL);
        note_ingest(&(NoticeSubject){notices, status, ROLE_INGEST, name, status->ingests[i], who});
    }
    for (size_t i = 0; i < status->n_sources; i++) {
        const char *name = status->sources[i]->report->source;
        g_autofree char *who = g_strconcat("capture ", name, NULL);
        note_source(&(NoticeSubject){notices, status, ROLE_CAPTURE, name, status->sources[i], who});
    }
    for (size_t i = 0; i < status->n_spokes; i++) {
        const Pb__SpokeStatus *spoke = status->spokes[i];
        for (size_t k = 0; k < spoke->n_sources; k++) {
            g_autofree char *who = spoke->n_sources > 1 ? g_strdup_printf("spoke %s (from %s)", spoke->name,
                                                                          spoke->sources[k]->report->source)
                                                        : g_strconcat("spoke ", spoke->name, NULL);
            note_spoke(&(NoticeSubject){notices, status, ROLE_SPOKE, spoke->name, spoke->sources[k], who});
        }
    }
    for (size_t i = 0; i < status->n_expiries; i++) {
        const Pb__Expiry *expiry = status->expiries[i];
        g_autofree char *when = validity_format(expiry->time);
        add(&(NoticeSubject){.notices = notices}, NOTICE_WARNING, "certificate",
            "warning: the certificate of %s %s at %s" HINT_LEAD "see `trailhub certs renew --help`", expiry->node,
            expiry->time > validity_now() ? "expires" : "expired", when);
    }
    hubs_view_notices(status, note_hub, notices);
    g_array_sort(notices, compare);
    return notices;
}

json_t *notices_as_json(const Pb__Status *status)
{
    static const char *const severities[] = {
        [NOTICE_NOTE] = "note", [NOTICE_WARNING] = "warning", [NOTICE_ERROR] = "error"};
    g_autoptr(GArray) notices = notices_of(status);
    json_t *array = json_array();

    for (guint i = 0; i < notices->len; i++) {
        const Notice *notice = &g_array_index(notices, Notice, i);
        g_autofree char *message = notice->message;
        json_array_append_new(array,
                              json_pack("{s:s, s:s, s:s?, s:s?, s:s}", "severity", severities[notice->severity], "kind",
                                        notice->kind, "role", notice->role, "name", notice->name, "message", message));
    }
    return array;
}
