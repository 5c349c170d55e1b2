
#include "base/clock.h"
#include "base/text.h"
#include "cli/common/client.h"
#include "cli/monitor/status_identity.h"
#include "cli/monitor/status_report.h"
#include "config/errors.h"
#include "hub/state/lag.h"
#include "hub/status/status_summary.h"
#include "net/agent_directory.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define HOME_AND_CLEAR "\033[H\033[J"

enum {
    WATCH_US = 1000000
};

/* Takes ownership of the report. */
static Pb__AgentStatus *describe_local_capture(Pb__Report *report)
{
    Pb__AgentStatus *source = MESSAGE_NEW(agent_status);

    source->report = report;
    source->lacks_lag = report->state != PB__STATE__STREAMING;
    source->lag_us = source->lacks_lag ? 0 : lag_as_reported(report);
    source->stage = MESSAGE_NEW(stage);
    source->stage->hop_us = source->lag_us;
    source->stage->checkpoint_age_us = report->gauges != NULL ? report->gauges->checkpoint_age_us : AGE_UNKNOWN;
    source->stage->trail_bytes = report->gauges != NULL ? report->gauges->trail_bytes : 0;
    return source;
}

/* Takes ownership of the report. */
static Pb__AgentStatus *describe_local_ingest(Pb__Report *report)
{
    const int64_t now_us = g_get_real_time();
    Pb__AgentStatus *ingest = MESSAGE_NEW(agent_status);
    FeedTiming timing = {0};

    feed_timing_update(&timing, report, now_us);
    ingest->report = report;
    ingest->lacks_lag = report->state >= PB__STATE__PAUSED;
    ingest->lag_us = ingest->lacks_lag ? 0 : lag_of_ingest(&timing, now_us, 0);
    ingest->lacks_target_state = !report->has_target_state;
    status_add_feed_problem(ingest);
    return ingest;
}

static Pb__Report *read_local_report(const Config *config, Role role, const ConfigSource *source)
{
    g_autofree char *directory = agent_directory(config, role, source->name);
    Pb__Report *report = status_file_read(directory);

    retry_update_delay(report != NULL ? report->retry : NULL);
    return report;
}

/* Without the hub, the ingests on this host still show their progress, and the captures how much room they have. */
static Pb__Status *ask_local_agents(const Config *config)
{
    Pb__Status *status = MESSAGE_NEW(status);

    for (guint i = 0; i < config->sources->len; i++) {
        Pb__Report *ingest = read_local_report(config, ROLE_INGEST, config->sources->pdata[i]);
        Pb__Report *capture = read_local_report(config, ROLE_CAPTURE, config->sources->pdata[i]);
        if (ingest != NULL) {
            MESSAGE_APPEND(status, ingests, describe_local_ingest(ingest));
        }
        if (capture != NULL) {
            MESSAGE_APPEND(status, sources, describe_local_capture(capture));
        }
    }
    return status;
}

/* The spoke reaches the hub by the same way as this command. Which sources it has, only the hub knows. */
static void add_unreachable_site(Pb__Status *status, const Identity *site, const GError *cause)
{
    Pb__SpokeStatus *spoke = MESSAGE_NEW(spoke_status);
    Pb__AgentStatus *agent = MESSAGE_NEW(agent_status);

    agent->report = MESSAGE_NEW(report);
    agent->report->source = g_strdup("-");
    report_set_error(agent->report, PB__STATE__OFFLINE, cause);
    agent->lacks_lag = agent->lacks_target_state = true;
    spoke->name = g_strdup(site->name);
    MESSAGE_APPEND(spoke, sources, agent);
    MESSAGE_APPEND(status, spokes, spoke);
}

/* Without the hub, it sets the error and returns what this host knows. */
static Pb__Status *ask(const Invocation *invocation, bool *has_hub, GError **error)
{
    Pb__StatusRequest request = PB__STATUS_REQUEST__INIT;
    Ending ending = {0};
    Identity identity;

    if (!status_choose_identity(invocation->config->data_dir, invocation->arguments[0], &identity, error)) {
        return NULL;
    }
    const Identity *site = identity.role == ROLE_SPOKE ? &identity : NULL;
    request.spokes = invocation->arguments;
    request.n_spokes = invocation->argument_count;
    g_autoptr(Pb__Status) status = client_ask_status_as(invocation->config, site, &request, &ending, error);
    *has_hub = status != NULL;
    if (status == NULL) {
        status = ask_local_agents(invocation->config);
        if (site != NULL && (error_is(*error, ERROR_RETRY) || ending.has_timed_out)) {
            add_unreachable_site(status, site, *error);
        }
    } else if (status->n_sources > 0 && status->n_spokes < request.n_spokes) {
        g_autofree char *shown = config_safe_name(request.spokes[0]);
        error_set(error, ERROR_CONFIG, "the hub's configuration has no spoke %s", shown);
        return NULL;
    }
    return g_steal_pointer(&status);
}

static char *format_status(const Invocation *invocation, const Pb__Status *status)
{
    g_autoptr(json_t) report = status_as_json(status, !invocation->json);

    if (!invocation->json) {
        return status_as_text(report);
    }
    if (!invocation->watch) {
        return json_document(report);
    }
    g_autofree char *time = text_time(g_get_real_time(), 'T');
    json_object_set_new(report, "time", json_string(time));
    return json_line(report);
}

/* Returns whether everything is healthy. It may append a partial report even if it fails. */
static bool append_status(const Invocation *invocation, GString *report, GError **error)
{
    bool has_hub = false;
    g_autoptr(Pb__Status) status = ask(invocation, &has_hub, error);

    if (status == NULL) {
        return false;
    }
    if (has_hub || status->n_ingests + status->n_sources + status->n_spokes > 0) {
        g_autofree char *text = format_status(invocation, status);
        g_string_append(report,
                        has_hub || invocation->json ? "" : "the hub is unreachable, so only this host is shown: ");
        g_string_append(report, text);
    }
    return has_hub && status_is_healthy(status);
}

/* Cuts the end, so that the top, which matters most, does not scroll off the screen. */
static void fit_screen(GString *report, const struct winsize *screen)
{
    const char *line = report->str;

    for (long rows = 0; *line != '\0';) {
        const char *end = strchrnul(line, '\n');
        rows += MAX(g_utf8_strlen(line, end - line) - 1, 0) / screen->ws_col + 1;
        if (rows > screen->ws_row - 2) {
            g_string_append(g_string_truncate(report, (size_t)(line - report->str)), "... and more\n");
            return;
        }
        line = *end != '\0' ? end + 1 : end;
    }
}

/* Continues while the hub is unreachable. */
static bool watch(const Invocation *invocation, GError **error)
{
    for (;; g_usleep(WATCH_US)) {
        g_autofree char *time = text_time(g_get_real_time(), ' ');
        g_autoptr(GString) report = g_string_new(NULL);
        g_autoptr(GError) failure = NULL;
        struct winsize screen = {0};
        const bool is_screen = !invocation->json && ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) == 0 && screen.ws_col > 0;

        if (!invocation->json) {
            g_string_printf(report, "%s\n", time);
        }
        if (!append_status(invocation, report, &failure) && error_is(failure, ERROR_CONFIG)) {
            return error_pass(error, &failure);
        }
        if (is_screen) {
            g_string_append(report, failure != NULL ? failure->message : "");
            fit_screen(report, &screen);
        } else if (failure != NULL) {
            (void)fprintf(stderr, "%s\n", failure->message);
        }
        if (printf("%s%s%s", is_screen ? HOME_AND_CLEAR : "", report->str, invocation->json ? "" : "\n") < 0 ||
            fflush(stdout) != 0) {
            /* `| head` ends it silently. SIGPIPE cannot do that, because a lost connection to the hub raises it too. */
            return errno == EPIPE || error_from_errno(error, "cannot write the status");
        }
    }
}

bool command_status(const Invocation *invocation, GError **error)
{
    if (invocation->watch) {
        return watch(invocation, error);
    }
    g_autoptr(GString) report = g_string_new(NULL);
    const bool is_healthy = append_status(invocation, report, error);
    (void)fputs(report->str, stdout);
    return is_healthy;
}
