#include "hub/commands/reload.h"

#include "base/clock.h"
#include "base/log.h"
#include "hub/commands/operator_request.h"
#include "net/replies.h"
#include "plan/spec.h"

/* What one capture is asked. */
typedef struct {
    Pb__Spec *spec;
    bool is_due; /* for the present step */
    bool has_work;
    uint64_t token;
    int64_t seen_ms;
} ReloadQuery;

typedef struct HubReload {
    OperatorRequest petition;
    ReloadHost host;
    Config *config;
    Pb__Proposal__Step step;
    ReloadQuery *queries; /* for each source */
} HubReload;

static void reload_free(HubReload *reload)
{
    HubState *hub = reload->petition.hub;

    for (size_t i = 0; i < hub->source_count; i++) {
        HubSource *source = &hub->sources[i];
        if (source->rules.token != 0 && source->rules.token == reload->queries[i].token) {
            source_rules_propose(&source->rules, source->capture.conn, reload->step, NULL);
        }
        message_free(reload->queries[i].spec);
    }
    hub->reload = hub->reload != reload ? hub->reload : NULL;
    alarm_wake(hub->review);
    request_close(&reload->petition);
    config_free(reload->config);
    g_free(reload->queries);
    g_free(reload);
}

static void conclude(HubReload *reload, const GError *failure)
{
    if (failure != NULL && reload->step != PB__PROPOSAL__STEP__COUNT) {
        log_error("hub", "refuses to reload, and keeps to the file as it was", failure);
    }
    request_answer(&reload->petition, failure);
    reload_free(reload);
}

static bool is_same_address(const ConfigAddress *left, const ConfigAddress *right)
{
    return g_strcmp0(left->host, right->host) == 0 && left->port == right->port;
}

/* NULL if there is none. */
static const char *find_fixed_change(const Config *config, const Config *first)
{
    bool has_same_sources = config->sources->len == first->sources->len;

    for (guint i = 0; i < first->sources->len; i++) {
        has_same_sources &= config_source(config, ((const ConfigSource *)first->sources->pdata[i])->name, NULL) != NULL;
    }
    if (!has_same_sources) {
        return "the list of sources";
    }
    if (!is_same_address(&config->listen, &first->listen) || !is_same_address(&config->http, &first->http)) {
        return "hub.listen or hub.http";
    }
    if (memcmp(&config->trail, &first->trail, sizeof config->trail) != 0) {
        return "trail";
    }
    return strcmp(config->data_dir, first->data_dir) != 0 ? "data_dir" : NULL;
}

static bool read_file(HubReload *reload, GError **error)
{
    const HubState *hub = reload->petition.hub;

    reload->config = reload->host.read(reload->host.context, error);
    if (reload->config == NULL) {
        return false;
    }
    const char *fixed = find_fixed_change(reload->config, hub->start_config);
    if (fixed != NULL) {
        error_set(error, ERROR_CONFIG, "%s: %s has changed, which a reload cannot take up", reload->config->path,
                  fixed);
        return error_hint(error, "restart the hub, which takes up the rest too");
    }
    for (size_t i = 0; i < hub->source_count; i++) {
        const HubSource *source = &hub->sources[i];
        Pb__Spec *spec = spec_from_config(reload->config, config_source(reload->config, source->config->name, NULL));
        /* A table that is left out may only need preparing. */
        const bool is_due = !message_equal(spec, source->rules.spec) ||
                            (routing_state_table_problem(&source->routing) != NULL && source->capture.conn != NULL);
        reload->queries[i] = (ReloadQuery){spec, is_due, .seen_ms = clock_ms()};
    }
    return true;
}

void reload_start(HubState *hub, const ReloadHost *host, Connection *conn, bool dry_run)
{
    HubReload *reload = g_new(HubReload, 1);
    g_autoptr(GError) failure = NULL;

    *reload = (HubReload){.host = *host,
                          .step = dry_run ? PB__PROPOSAL__STEP__COUNT : PB__PROPOSAL__STEP__CHECK,
                          .queries = g_new0(ReloadQuery, hub->source_count)};
    request_open(&reload->petition, hub, conn, true);
    if (dry_run && hub->reload != NULL) {
        error_set(&failure, ERROR_PROBLEM, "another reload is under way");
    }
    if (failure != NULL || !read_file(reload, &failure)) {
        conclude(reload, failure);
        return;
    }
    if (hub->reload != NULL) {
        error_set(&failure, ERROR_PROBLEM, "a later reload has taken this one's place");
        request_answer(&hub->reload->petition, failure);
        reload_free(hub->reload);
    }
    hub->reload = reload;
    alarm_wake(hub->review);
}

void reload_abandon(HubState *hub, const Connection *conn)
{
    if (hub->reload != NULL && (conn == NULL || hub->reload->petition.conn == conn)) {
        reload_free(hub->reload);
    }
}

void reload_take_assessment(HubSource *source, Pb__Assessment *assessment)
{
    HubReload *reload = source->rules.is_automatic ? NULL : source->hub->reload;
    g_autoptr(Pb__Verdict) verdict = g_steal_pointer(&assessment->verdict);
    g_autoptr(GError) failure = NULL;

    if (assessment->token == 0 || assessment->token != source->rules.token) {
        return;
    }
    if (reload != NULL && reload->petition.conn != NULL) {
        message_take_text(&assessment->source, g_strdup(source->config->name));
        CONNECTION_SEND(reload->petition.conn, ASSESSMENT, assessment, assessment);
    }
    if (verdict == NULL) {
        return;
    }
    const bool is_sound = verdict_check(verdict, &failure);
    source_rules_end_proposal(&source->rules, true);
    alarm_wake(source->hub->review);
    if (reload == NULL) {
        if (!is_sound) {
            g_autofree char *what =
                g_strdup_printf("cannot have %s prepared for the changed configuration", source->config->name);
            log_error("hub", what, failure);
        }
    } else if (is_sound) {
        ReloadQuery *query = &reload->queries[source->index];
        query->is_due = false;
        query->has_work = assessment->has_work;
    } else {
        error_prefix(&failure, "source %s: ", source->config->name);
        conclude(reload, failure);
    }
}

static bool review_query(HubReload *reload, HubSource *source, ReloadQuery *query, GError **error)
{
    const char *name = source->config->name;

    if (source->capture.conn == NULL) {
        request_note(&reload->petition, "capture", name, "is offline", "");
        if (clock_ms() - query->seen_ms < REQUEST_GRACE_MS) {
            return true;
        }
        error_set(error, ERROR_PROBLEM, "capture %s is offline, and so cannot hold the file against its source", name);
        return error_hint(error, "reload once it is back; or restart the hub, which takes the file up unchecked");
    }
    query->seen_ms = clock_ms();
    if (query->token == 0 || query->token != source->rules.token) {
        source_rules_propose(&source->rules, source->capture.conn, reload->step, query->spec);
        query->token = source->rules.token;
    }
    request_note(&reload->petition, "capture", name,
                 reload->step == PB__PROPOSAL__STEP__PREPARE ? "prepares tables; its log names any lock in the way"
                                                             : "holds the file against its source",
                 "");
    return true;
}

static void tell_holds(HubReload *reload)
{
    const HubState *hub = reload->petition.hub;
    bool changes_rules = false;

    for (size_t i = 0; i < hub->source_count; i++) {
        if (!hub->sources[i].rules.in_force) {
            changes_rules = true;
            request_report_pause(&reload->petition, ROLE_CAPTURE, hub->sources[i].config->name,
                                 "the changed rules are not in force yet");
        }
    }
    for (size_t i = 0; changes_rules && i < hub->spoke_count; i++) {
        request_report_pause(&reload->petition, ROLE_SPOKE, hub->spokes[i]->config->name,
                             "a spoke keeps its rows as they are for now");
    }
}

static void adopt(HubReload *reload)
{
    const HubState *hub = reload->petition.hub;

    for (size_t i = 0; i < hub->source_count; i++) {
        if (reload->queries[i].token != 0) {
            source_rules_set_prepared(&hub->sources[i].rules);
        }
    }
    reload->host.adopt(reload->host.context, reload->config);
    log_info("hub", "has reloaded %s", reload->config->path);
    tell_holds(reload);
}

static void review_reload(HubReload *reload)
{
    HubState *hub = reload->petition.hub;
    g_autoptr(GError) failure = NULL;

    g_string_truncate(reload->petition.waiting_for, 0);
    for (size_t i = 0; i < hub->source_count; i++) {
        if (reload->queries[i].is_due && !review_query(reload, &hub->sources[i], &reload->queries[i], &failure)) {
            conclude(reload, failure);
            return;
        }
    }
    if (reload->petition.waiting_for->len > 0) {
        return;
    }
    if (reload->step == PB__PROPOSAL__STEP__CHECK) {
        reload->step = PB__PROPOSAL__STEP__PREPARE;
        for (size_t i = 0; i < hub->source_count; i++) {
            reload->queries[i].is_due = reload->queries[i].has_work;
        }
        alarm_wake(hub->review);
        return;
    }
    if (reload->step == PB__PROPOSAL__STEP__PREPARE) {
        adopt(reload);
    }
    conclude(reload, NULL);
}

void reload_review(HubState *hub)
{
    if (hub->reload != NULL) {
        review_reload(hub->reload);
    }
    for (size_t i = 0; hub->reload == NULL && i < hub->source_count; i++) {
        HubSource *source = &hub->sources[i];
        if (source->routing.cut != NULL && hub_capture_is_streaming(&source->capture)) {
            source_rules_review(&source->rules, source->capture.conn);
        }
    }
}
