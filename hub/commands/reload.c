#include "hub/commands/reload.h"

#include "base/clock.h"
#include "base/log.h"
#include "hub/commands/operator_request.h"
#include "hub/commands/reload_file.h"
#include "hub/commands/reload_other.h"
#include "hub/commands/reload_sources.h"
#include "hub/pair/config_digest.h"
#include "hub/snapshot/snapshot_scheduler.h"
#include "hub/state/standing.h"
#include "net/replies.h"
#include "plan/capture_config.h"

/* One capture's part in a reload. */
typedef struct {
    HubSource *source;
    Pb__Spec *spec; /* the former one if the source is removed */
    bool is_removed;
    bool is_due; /* it has not done the present step yet */
    bool has_work;
    bool is_unchecked; /* only the other hub can have the spec checked, and it has not yet */
    uint64_t token;
    int64_t seen_ms;
} ReloadQuery;

typedef struct {
    OperatorRequest request;
    Config *config;
    bool follows; /* the other hub has reloaded already */
    Pb__Proposal__Step step;
    ReloadQuery *queries; /* for each source that the hub had when the reload began */
    size_t query_count;
    NewSourcesCheck *new_sources; /* may be NULL */
} HubReload;

static void reload_clear(void *data)
{
    HubReload *reload = data;

    for (size_t i = 0; i < reload->query_count; i++) {
        HubSource *source = reload->queries[i].source;
        if (source->rules.token != 0 && source->rules.token == reload->queries[i].token) {
            source_rules_propose(&source->rules, source->capture.conn, reload->step, NULL);
        }
        message_free(reload->queries[i].spec);
    }
    g_clear_pointer(&reload->new_sources, new_sources_check_abandon);
    config_free(reload->config);
    g_free(reload->queries);
}

static void finish(HubReload *reload, const GError *failure)
{
    if (failure != NULL && reload->step != PB__PROPOSAL__STEP__COUNT) {
        log_error("hub", "refuses to reload, and keeps the previous configuration", failure);
    }
    request_finish(&reload->request, failure);
}

bool reload_check_file(HubState *hub, uint64_t digest, GError **error)
{
    g_autoptr(Config) config = reload_file_read(hub, error);

    if (config == NULL || config_digest(config) == digest) {
        return config != NULL;
    }
    error_set(error, ERROR_CONFIG, "%s has other sources or spokes than the active hub's file", config->path);
    return error_hint(error, "make the same change in the files of both hubs, and repeat the command");
}

/* Only the hub that a capture has chosen can have it check the configuration. */
static bool is_left_to_other_hub(const HubReload *reload, const HubSource *source)
{
    const Pb__SourceProgress *other = other_hub_source(&source->hub->other, source->config->name);

    return !hub_source_is_active(source) && (reload->follows || (other != NULL && other->is_active));
}

static bool read_config(HubReload *reload, GError **error)
{
    const HubState *hub = reload->request.hub;

    reload->config = reload_file_read(hub, error);
    if (reload->config == NULL) {
        return false;
    }
    for (size_t i = 0; i < hub->source_count; i++) {
        HubSource *source = hub->sources[i];
        const ConfigSource *configured = config_source(reload->config, source->config->name, NULL);
        Pb__Spec *spec =
            configured != NULL ? spec_from_config(reload->config, configured) : message_copy(source->rules.spec);
        /* A table that cannot be replicated may only need to be prepared. */
        const bool is_due =
            (source->has_capture && (source->rules.keeps_others || !message_equal(spec, source->rules.spec))) ||
            (routing_state_table_problem(&source->routing) != NULL && source->capture.conn != NULL);
        ReloadQuery *query = &reload->queries[reload->query_count++];
        *query = (ReloadQuery){source, spec, configured == NULL, .seen_ms = clock_ms()};
        if (configured != NULL && is_due) {
            query->is_due = !is_left_to_other_hub(reload, source);
            query->is_unchecked = !query->is_due && !reload->follows;
        }
    }
    reload->new_sources = new_sources_check_start(hub, reload->config);
    return true;
}

static HubReload *reload_new(HubState *hub, Connection *conn, Pb__Proposal__Step step)
{
    HubReload *reload = request_new(sizeof(HubReload), REQUEST_RELOAD, reload_clear, hub, conn);

    reload->step = step;
    reload->queries = g_new0(ReloadQuery, hub->source_count);
    return reload;
}

void reload_start(HubState *hub, Connection *conn, bool dry_run)
{
    HubReload *earlier = requests_oldest(hub, REQUEST_RELOAD);
    HubReload *reload = reload_new(hub, conn, dry_run ? PB__PROPOSAL__STEP__COUNT : PB__PROPOSAL__STEP__CHECK);
    g_autoptr(GError) failure = NULL;

    if (dry_run && earlier != NULL) {
        error_set(&failure, ERROR_PROBLEM, "another reload is running");
    }
    if (failure != NULL || !read_config(reload, &failure)) {
        finish(reload, failure);
        return;
    }
    if (earlier != NULL) {
        error_set(&failure, ERROR_PROBLEM, "a later reload has replaced this one");
        request_finish(&earlier->request, failure);
    }
    if (!dry_run && hub->pair != NULL) {
        request_ask_other_hub(&reload->request, config_digest(reload->config));
    }
}

void reload_follow(HubState *hub)
{
    g_autoptr(GError) failure = NULL;

    if (requests_oldest(hub, REQUEST_RELOAD) != NULL) {
        return;
    }
    HubReload *reload = reload_new(hub, NULL, PB__PROPOSAL__STEP__CHECK);
    reload->follows = true;
    if (!read_config(reload, &failure)) {
        finish(reload, failure);
    }
}

static ReloadQuery *query_for(const HubReload *reload, const HubSource *source)
{
    size_t i = 0;

    while (reload->queries[i].source != source) {
        i++;
    }
    return &reload->queries[i];
}

/* Returns whether the reload goes on. A source is removed even if its slot stays, because its server may be gone. */
static bool take_failure(HubReload *reload, ReloadQuery *query, GError *failure)
{
    if (!query->is_removed) {
        finish(reload, failure);
        return false;
    }
    reload_sources_warn_of_slot(&reload->request, query->source, failure);
    query->is_due = false;
    return true;
}

void reload_take_assessment(HubSource *source, Pb__Assessment *assessment)
{
    HubReload *reload = source->rules.is_automatic ? NULL : requests_oldest(source->hub, REQUEST_RELOAD);
    g_autoptr(Pb__Verdict) verdict = g_steal_pointer(&assessment->verdict);
    g_autoptr(GError) failure = NULL;

    if (assessment->token == 0 || assessment->token != source->rules.token) {
        return;
    }
    if (reload != NULL && reload->request.conn != NULL) {
        message_take_text(&assessment->source, g_strdup(source->config->name));
        CONNECTION_SEND(reload->request.conn, ASSESSMENT, assessment, assessment);
    }
    if (verdict == NULL) {
        return;
    }
    const bool ok = verdict_check(verdict, &failure);
    source_rules_end_proposal(&source->rules, true);
    alarm_wake(source->hub->review);
    if (ok && reload != NULL) {
        query_for(reload, source)->is_due = false;
        query_for(reload, source)->has_work = assessment->has_work;
    } else if (!ok) {
        error_prefix(&failure, "source %s: ", source->config->name);
        if (reload != NULL) {
            take_failure(reload, query_for(reload, source), failure);
        } else {
            log_error("hub", "cannot prepare for the changed configuration", failure);
        }
    }
}

static bool review_query(HubReload *reload, HubSource *source, ReloadQuery *query, GError **error)
{
    const char *name = source->config->name;

    if (source->capture.conn == NULL) {
        request_note(&reload->request, "capture", name, "is offline", "");
        if (clock_ms() - query->seen_ms < REQUEST_GRACE_MS) {
            return true;
        }
        if (query->is_removed) {
            return error_set(error, ERROR_PROBLEM, "capture %s is offline", name);
        }
        error_set(error, ERROR_PROBLEM,
                  "capture %s is offline, so it cannot check the configuration against its source", name);
        return error_hint(
            error, "reload when it is back; or restart the hub, which uses the configuration without that check");
    }
    if (!hub_source_is_active(source)) {
        request_note(&reload->request, "capture", name, "works with the other hub", "");
        if (clock_ms() - query->seen_ms < REQUEST_GRACE_MS) {
            return true;
        }
        error_set(error, ERROR_PROBLEM, "capture %s works with the other hub, so this hub cannot change its rules",
                  name);
        return error_hint(error, "repeat the command with --hub and the address of that hub");
    }
    query->seen_ms = clock_ms();
    /* A rule change by the other hub may still be on its way here. It would count as newer than this reload. */
    if (source->capture.catch_up_to.epoch != 0 && hub_source_readiness(source) == PB__READINESS__CATCHING_UP) {
        request_note(&reload->request, "routing", name, "is catching up", "");
        return true;
    }
    if (query->token == 0 || query->token != source->rules.token) {
        source_rules_propose(&source->rules, source->capture.conn, reload->step, query->spec);
        query->token = source->rules.token;
    }
    request_note(&reload->request, "capture", name,
                 query->is_removed ? "is unpreparing its source, and the reload goes on without this command; "
                                     "its log names any lock that blocks it"
                 : reload->step == PB__PROPOSAL__STEP__PREPARE
                     ? "is preparing tables; its log names any lock that blocks it"
                     : "is checking the configuration against its source",
                 "");
    return true;
}

static void report_pauses(HubReload *reload)
{
    const HubState *hub = reload->request.hub;
    bool changes_rules = false;

    for (size_t i = 0; i < hub->source_count; i++) {
        if (!hub->sources[i]->rules.in_force) {
            changes_rules = true;
            request_report_pause(&reload->request, ROLE_CAPTURE, hub->sources[i]->config->name,
                                 "the changed rules are not in force yet");
        }
    }
    for (size_t i = 0; changes_rules && i < hub->spoke_count; i++) {
        request_report_pause(&reload->request, ROLE_SPOKE, hub->spokes[i]->config->name,
                             "a spoke keeps its rows as they are for now");
    }
}

static void adopt(HubReload *reload)
{
    HubState *hub = reload->request.hub;

    for (size_t i = 0; i < reload->query_count; i++) {
        if (reload->queries[i].token != 0) {
            source_rules_set_prepared(&reload->queries[i].source->rules);
        }
    }
    hub->reloader.adopt(hub->reloader.adopt_context, reload->config);
    for (const ReloadQuery *query = reload->queries; query < reload->queries + reload->query_count; query++) {
        if (query->is_unchecked) {
            source_rules_leave_to_other_hub(&query->source->rules, query->source->routing.cut);
        }
    }
    log_info("hub", "has reloaded %s", reload->config->path);
    report_pauses(reload);
    if (hub->pair != NULL && !reload->follows) {
        reload_other_start(hub, g_steal_pointer(&reload->request.conn));
    }
}

static void begin_next_step(HubReload *reload)
{
    const bool prepares = reload->step == PB__PROPOSAL__STEP__CHECK;

    reload->step = prepares ? PB__PROPOSAL__STEP__PREPARE : PB__PROPOSAL__STEP__UNPREPARE;
    for (ReloadQuery *query = reload->queries; query < reload->queries + reload->query_count; query++) {
        query->is_due =
            prepares ? query->has_work
                     : query->is_removed && query->source->has_capture && !is_left_to_other_hub(reload, query->source);
        query->seen_ms = clock_ms();
        reload->request.must_finish |= !prepares && query->is_due;
    }
    alarm_wake(reload->request.hub->review);
}

static void review_reload(HubReload *reload)
{
    g_autoptr(GError) failure = NULL;

    g_string_truncate(reload->request.waiting_for, 0);
    if (reload->request.question != NULL) {
        request_note(&reload->request, "the other", "hub", "is checking its file", "");
        return;
    }
    if (error_is(reload->request.other_failure, ERROR_CONFIG)) {
        finish(reload, reload->request.other_failure);
        return;
    }
    if (reload->new_sources != NULL && !new_sources_check_review(reload->new_sources, &reload->request, &failure)) {
        finish(reload, failure);
        return;
    }
    for (ReloadQuery *query = reload->queries; query < reload->queries + reload->query_count; query++) {
        g_clear_error(&failure);
        if (query->is_due && !review_query(reload, query->source, query, &failure) &&
            !take_failure(reload, query, failure)) {
            return;
        }
    }
    if (reload->request.waiting_for->len > 0) {
        return;
    }
    if (reload->step == PB__PROPOSAL__STEP__CHECK || reload->step == PB__PROPOSAL__STEP__PREPARE) {
        begin_next_step(reload);
        return;
    }
    reload_sources_describe(&reload->request, reload->config, reload->step == PB__PROPOSAL__STEP__COUNT);
    if (reload->step == PB__PROPOSAL__STEP__UNPREPARE) {
        adopt(reload);
    }
    finish(reload, NULL);
}

void reload_review(HubState *hub)
{
    HubReload *reload = requests_oldest(hub, REQUEST_RELOAD);

    reload_other_review(hub);
    /* A reload that ends wakes the review again. */
    if (reload != NULL) {
        review_reload(reload);
    }
    for (size_t i = 0; reload == NULL && i < hub->source_count; i++) {
        HubSource *source = hub->sources[i];
        if (snapshots_capture_is_ready(source)) {
            source_rules_review(&source->rules, source->capture.conn);
        }
    }
}
