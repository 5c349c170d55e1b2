#include "cli/setup/check_run.h"

#include "capture/check/source_check.h"
#include "cli/common/config_check.h"
#include "cli/common/duplicate_targets.h"
#include "plan/spec.h"
#include "proto/message.h"

static void source_clear(void *data)
{
    CheckedSource *source = data;

    source_report_free(source->report);
    g_clear_pointer(&source->dsn, dsn_free);
    message_free(source->spec);
}

static CheckedSource check_source(const Invocation *invocation, const ConfigSource *source, CountDepth depth)
{
    const Config *config = invocation->config;
    g_autoptr(GError) failure = NULL;
    Pb__Spec *spec = spec_from_config(config, source);
    const CheckedSource checked = {spec, dsn_resolve(config, &source->dsn, &failure),
                                   source_report_new(source->name, spec)};

    checked.report->resets = invocation->reset;
    config_check_tables(config, source, checked.report->findings);
    if (checked.dsn != NULL) {
        g_autoptr(Latch) latch = latch_new();
        source_check_run(checked.report, checked.dsn, depth, latch);
    } else {
        g_autofree char *place = g_strdup_printf("%s:%u", config->path, source->dsn.line);
        findings_add_error(checked.report->findings, SEVERITY_MISTAKE, "dsn", place, failure);
    }
    return checked;
}

static GArray *list_offers(const GArray *sources)
{
    GArray *offers = g_array_new(FALSE, FALSE, sizeof(SourceToCheck));

    for (guint i = 0; i < sources->len; i++) {
        const SourceReport *report = g_array_index(sources, CheckedSource, i).report;
        const SourceToCheck offer = {report->source, report->database_identity, report->summary};
        if (offer.summary != NULL) {
            g_array_append_val(offers, offer);
        }
    }
    return offers;
}

static void count_findings(CheckResult *result, const GPtrArray *findings)
{
    for (guint i = 0; i < findings->len; i++) {
        result->counts[((const Finding *)findings->pdata[i])->severity]++;
    }
}

static void check_sources(CheckResult *result, const Invocation *invocation, CountDepth depth)
{
    const Config *config = invocation->config;
    g_autoptr(GHashTable) targets = duplicate_targets_new();
    g_autoptr(GPtrArray) ignored = findings_new();

    for (guint i = 0; i < config->sources->len; i++) {
        const ConfigSource *source = config->sources->pdata[i];
        if (invocation->argument_count == 0 ||
            g_strv_contains((const char *const *)invocation->arguments, source->name)) {
            const CheckedSource checked = check_source(invocation, source, depth);
            g_array_append_val(result->sources, checked);
        } else {
            duplicate_targets_add_unchecked(targets, config, source, ignored);
        }
    }
    for (guint i = 0; i < result->sources->len; i++) {
        SourceReport *report = g_array_index(result->sources, CheckedSource, i).report;
        if (report->resolved != NULL) {
            duplicate_targets_add(targets, report->source, report->resolved->tables, report->findings);
        }
        count_findings(result, report->findings);
    }
}

CheckResult *check_run(const Invocation *invocation, CountDepth depth, GError **error)
{
    bool ok = config_check_has_sources(invocation->config, error);

    for (size_t i = 0; ok && i < invocation->argument_count; i++) {
        ok = config_source(invocation->config, invocation->arguments[i], error) != NULL;
    }
    if (!ok) {
        return NULL;
    }
    CheckResult *result = g_new0(CheckResult, 1);
    result->sources = g_array_new(FALSE, FALSE, sizeof(CheckedSource));
    g_array_set_clear_func(result->sources, source_clear);
    check_sources(result, invocation, depth);

    g_autoptr(GArray) offers = list_offers(result->sources);
    result->visits = check_targets(invocation->config, offers);
    for (guint i = 0; i < result->visits->len; i++) {
        count_findings(result, g_array_index(result->visits, TargetReport, i).findings);
    }
    return result;
}

void check_result_free(CheckResult *result)
{
    g_array_unref(result->visits);
    g_array_unref(result->sources);
    g_free(result);
}

bool check_require_no_errors(const CheckResult *result, const char *consequence, GError **error)
{
    const unsigned errors = result->counts[SEVERITY_PROBLEM] + result->counts[SEVERITY_MISTAKE];

    return errors == 0 || error_set(error, result->counts[SEVERITY_MISTAKE] > 0 ? ERROR_CONFIG : ERROR_PROBLEM,
                                    "%s: %u error%s", consequence, errors, errors == 1 ? "" : "s");
}
