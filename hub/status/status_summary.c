#include "hub/status/status_summary.h"

#include "base/clock.h"
#include "hub/status/hubs_view.h"
#include "proto/message.h"

#include <inttypes.h>

/* From best to worst. */
typedef enum {
    HEALTH_GOOD,
    HEALTH_LOADING,
    HEALTH_LAGGING,
    HEALTH_DIVERGED,
    HEALTH_PAUSED,
    HEALTH_INCOMPLETE,
    HEALTH_UNSAFE,
    HEALTH_FAILED_LOAD,
    HEALTH_OFFLINE,
    HEALTH_STOPPED,
    HEALTH_LEVELS,
} Health;

const char *status_state_name(Pb__State state)
{
    static const char *const names[] = {[PB__STATE__STREAMING] = "streaming",
                                        [PB__STATE__LOADING] = "loading",
                                        [PB__STATE__PAUSED] = "paused",
                                        [PB__STATE__OFFLINE] = "offline",
                                        [PB__STATE__STOPPED] = "stopped"};
    return (size_t)state < G_N_ELEMENTS(names) ? names[state] : "unknown";
}

const char *status_hub_state_name(Pb__State state)
{
    return state == PB__STATE__STREAMING ? "routing" : status_state_name(state);
}

LagLevel status_lag_level(const Pb__Status *status, int64_t lag_us)
{
    const uint64_t lag_ms = (uint64_t)MAX(lag_us, 0) / 1000;

    if (status->lag_warning_ms == 0 || lag_ms < status->lag_warning_ms) {
        return LAG_NORMAL;
    }
    return lag_ms < status->lag_alarm_ms ? LAG_WARNING : LAG_ALARM;
}

const char *status_level_name(LagLevel level)
{
    static const char *const names[] = {[LAG_NORMAL] = "normal", [LAG_WARNING] = "warning", [LAG_ALARM] = "alarm"};
    return names[level];
}

double status_seconds(int64_t duration_us)
{
    const int64_t duration_ms = MAX(duration_us, 0) / 1000;
    return (double)duration_ms / 1000;
}

const Pb__Stage *status_stage(const Pb__Stage *stage)
{
    static const Pb__Stage unknown = {PROTOBUF_C_MESSAGE_INIT(&pb__stage__descriptor),
                                      .checkpoint_age_us = AGE_UNKNOWN};
    return stage != NULL ? stage : &unknown;
}

int64_t status_capture_lag_us(const Pb__AgentStatus *source)
{
    return source->lag_us - status_stage(source->hub)->hop_us;
}

const Pb__FeedProgress *status_feed_progress(const Pb__AgentStatus *ingest)
{
    static const Pb__FeedProgress unknown = PB__FEED_PROGRESS__INIT;
    return ingest->report->feed != NULL ? ingest->report->feed : &unknown;
}

void status_add_feed_problem(Pb__AgentStatus *ingest)
{
    const char *problem = status_feed_progress(ingest)->problem;

    /* An ingest that has stopped on that table says the same in its error. */
    if (problem[0] != '\0' && ingest->report->state != PB__STATE__STOPPED) {
        MESSAGE_APPEND(ingest, problems, g_strdup(problem));
    }
}

uint64_t status_changes(const Pb__Counts *counts)
{
    return counts->inserts + counts->updates + counts->deletes + counts->moves_in + counts->moves_out;
}

uint64_t status_discards(const Pb__Report *report)
{
    uint64_t total = 0;

    for (size_t i = 0; i < report->n_discards; i++) {
        total += report->discards[i]->total;
    }
    return total;
}

size_t status_diverged(const Pb__Report *report, GPtrArray *labels)
{
    size_t count = 0;

    for (size_t i = 0; i < report->n_discards; i++) {
        count += report->discards[i]->is_diverged != 0;
        if (report->discards[i]->is_diverged && labels != NULL) {
            g_ptr_array_add(labels, report->discards[i]->table);
        }
    }
    return count;
}

const char *status_server_fault(const Pb__AgentStatus *agent)
{
    const Pb__Gauges *gauges = agent->report->gauges;

    return gauges != NULL && gauges->server_fault[0] != '\0' ? gauges->server_fault : NULL;
}

static unsigned health_of(const Pb__Status *status, const Pb__AgentStatus *agent)
{
    const Pb__State state = agent->report->state;
    const bool applies[HEALTH_LEVELS] = {
        [HEALTH_GOOD] = true,
        [HEALTH_LOADING] = state == PB__STATE__LOADING,
        [HEALTH_LAGGING] =
            status_lag_level(status, agent->lag_us) != LAG_NORMAL || agent->report->sequence_problem[0] != '\0',
        [HEALTH_DIVERGED] = status_diverged(agent->report, NULL) > 0,
        [HEALTH_PAUSED] = state == PB__STATE__PAUSED,
        [HEALTH_INCOMPLETE] = agent->n_problems > 0,
        [HEALTH_UNSAFE] = status_server_fault(agent) != NULL,
        [HEALTH_FAILED_LOAD] = agent->has_failed_load,
        [HEALTH_OFFLINE] = state == PB__STATE__OFFLINE,
        [HEALTH_STOPPED] = state >= PB__STATE__STOPPED,
    };
    unsigned health = HEALTH_LEVELS - 1;
    while (!applies[health]) {
        health--;
    }
    return health;
}

bool status_needs_help(const Pb__AgentStatus *agent)
{
    return agent->report->state >= PB__STATE__OFFLINE || agent->has_failed_load || agent->n_problems > 0 ||
           status_server_fault(agent) != NULL || agent->report->sequence_problem[0] != '\0';
}

Concern status_concern(const Pb__Status *status, const Pb__AgentStatus *agent)
{
    if (status_needs_help(agent) || status_lag_level(status, agent->lag_us) == LAG_ALARM) {
        return CONCERN_ERROR;
    }
    const unsigned health = health_of(status, agent);
    return health == HEALTH_GOOD ? CONCERN_NONE : health == HEALTH_LOADING ? CONCERN_BUSY : CONCERN_WARNING;
}

unsigned status_rank(const Pb__Status *status, const Pb__AgentStatus *agent)
{
    const unsigned health = health_of(status, agent);

    /* Among those that only lag, are paused or have diverged, the lag decides. */
    return status_concern(status, agent) * HEALTH_LEVELS + (health > HEALTH_PAUSED ? health : 0);
}

char *status_load_text(const Pb__LoadProgress *load)
{
    if (load->estimated_rows > 0) {
        return g_strdup_printf("%s, %" PRIu64 " of about %" PRIu64 " rows", load->table, load->rows,
                               load->estimated_rows);
    }
    return g_strdup_printf("%s, %" PRIu64 " rows so far", load->table, load->rows);
}

static void summarise(GString *text, const char *noun, size_t total, const size_t counts[HEALTH_LEVELS])
{
    static const char *const words[HEALTH_LEVELS] = {"healthy",
                                                     "loading",
                                                     "lagging",
                                                     "diverged",
                                                     "paused",
                                                     "with tables left out",
                                                     "on an unsafe release",
                                                     "loading after a failure",
                                                     "offline",
                                                     "stopped"};
    const char *separator = ": ";

    if (total == 0) {
        return;
    }
    g_string_append_printf(text, "%s%zu %s%s", text->len > 0 ? "; " : "", total, noun, total == 1 ? "" : "s");
    for (size_t health = HEALTH_LEVELS; health-- > 0;) {
        if (counts[health] > 0) {
            g_string_append_printf(text, "%s%zu %s", separator, counts[health], words[health]);
            separator = ", ";
        }
    }
}

char *status_summary(const Pb__Status *status)
{
    GString *text = g_string_new(NULL);
    size_t ingests[HEALTH_LEVELS] = {0};
    size_t sources[HEALTH_LEVELS] = {0};
    size_t spokes[HEALTH_LEVELS] = {0};

    for (size_t i = 0; i < status->n_ingests; i++) {
        ingests[health_of(status, status->ingests[i])]++;
    }
    for (size_t i = 0; i < status->n_sources; i++) {
        sources[health_of(status, status->sources[i])]++;
    }
    for (size_t i = 0; i < status->n_spokes; i++) {
        unsigned worst = HEALTH_GOOD;
        for (size_t k = 0; k < status->spokes[i]->n_sources; k++) {
            const unsigned health = health_of(status, status->spokes[i]->sources[k]);
            worst = MAX(worst, health);
        }
        spokes[worst]++;
    }
    summarise(text, "feed", status->n_ingests, ingests);
    summarise(text, "source", status->n_sources, sources);
    summarise(text, "spoke", status->n_spokes, spokes);
    hubs_view_summarise(status, text);
    return g_string_free(text, FALSE);
}
