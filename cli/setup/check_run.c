#include "cli/setup/check_run.h"

#include "capture/check/source_check.h"
#include "cli/common/config_check.h"
#include "cli/common/duplicate_targets.h"
#include "plan/capture_config.h"
#include "proto/message.h"
#include "target/dsn/target_dsn.h"
#include "target/postgres/check/check_database.h"
#include "target/sql/check/round_trip.h"
#include "target/sql/check/sql_check.h"
#include "target/sql/client/sql_dsn.h"

static void check_source(CheckResult *result, const Invocation *invocation, const ConfigSource *source,
                         CountDepth depth)
{
    const Config *config = invocation->config;
    g_autoptr(GError) failure = NULL;
    g_autoptr(Latch) latch = latch_new();
    Pb__Spec *spec = spec_from_config(config, source);
    Dsn *dsn = dsn_resolve(config, &source->dsn, &failure);
    SourceReport *report = source_report_new(source->name, spec, dsn);

    g_ptr_array_add(result->specs, spec);
    g_ptr_array_add(result->sources, report);
    report->resets = invocation->reset;
    report->accepts_upgrade = depth == COUNT_FOR_ERRORS;
    config_check_tables(config, source, report->findings);
    if (dsn != NULL) {
        g_ptr_array_add(result->dsns, dsn);
        source_check_run(report, depth, latch);
    } else {
        g_autofree char *place = g_strdup_printf("%s:%u", config->path, source->dsn.line);
        findings_add_error(report->findings, SEVERITY_MISTAKE, "dsn", place, failure);
    }
    if (source->feed != NULL && report->version != NULL) {
        feed_check_copy(config, source, dsn, report->findings);
    }
    /* `prepare` needs only the copy, and often runs before the feed has been started. */
    const FeedReport feed = source->feed != NULL && depth != COUNT_FOR_ERRORS
                                ? feed_check_transport(source->feed, report->findings)
                                : (FeedReport){0};
    g_array_append_val(result->feeds, feed);
}

static void count_findings(CheckResult *result, const GPtrArray *findings)
{
    for (guint i = 0; i < findings->len; i++) {
        result->counts[((const Finding *)findings->pdata[i])->severity]++;
    }
}

static const TargetChecker *choose_checker(const ConfigSpoke *spoke)
{
    return sql_dsn_is_meant(&spoke->dsn) ? &SQL_CHECKER : &POSTGRES_CHECKER;
}

static void check_workers(const Config *config, const TargetReport *report)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(TargetDsn) dsn = target_dsn_resolve(config, &report->spoke->dsn, &failure);
    g_autoptr(GError) refusal = NULL;

    if (dsn != NULL && !target_dsn_check_workers(dsn, report->spoke->workers, &refusal)) {
        findings_add_error(report->findings, SEVERITY_MISTAKE, "workers", report->place, refusal);
    }
}

static void check_all(CheckResult *result, const Invocation *invocation, CountDepth depth)
{
    const Config *config = invocation->config;
    g_autoptr(GArray) summaries = g_array_new(FALSE, FALSE, sizeof(SourceToCheck));
    g_autoptr(GHashTable) targets = duplicate_targets_new();
    g_autoptr(GPtrArray) ignored = findings_new();

    for (guint i = 0; i < config->sources->len; i++) {
        const ConfigSource *source = config->sources->pdata[i];
        if (invocation->argument_count == 0 ||
            g_strv_contains((const char *const *)invocation->arguments, source->name)) {
            check_source(result, invocation, source, depth);
        } else {
            duplicate_targets_add_unchecked(targets, config, source, ignored);
        }
    }
    for (guint i = 0; i < result->sources->len; i++) {
        SourceReport *report = result->sources->pdata[i];
        if (report->resolved != NULL) {
            duplicate_targets_add(targets, report->source, report->resolved->tables, report->findings);
        }
        if (report->summary != NULL) {
            const SourceToCheck source = {config_source(config, report->source, NULL), report->database_identity,
                                          report->summary->tables, report->summary->unique_indexes, report->summary};
            g_array_append_val(summaries, source);
        }
        count_findings(result, report->findings);
    }
    result->targets = check_targets(config, summaries, choose_checker);
    for (guint i = 0; i < result->targets->len; i++) {
        const TargetReport *report = &g_array_index(result->targets, TargetReport, i);
        const bool proves = invocation->round_trip && sql_dsn_is_meant(&report->spoke->dsn);

        check_workers(config, report);
        g_ptr_array_add(result->round_trips, proves ? round_trip_run(config, report) : NULL);
        count_findings(result, report->findings);
    }
}

static bool check_has_sql_spoke(const Config *config, GError **error)
{
    for (guint i = 0; i < config->spokes->len; i++) {
        if (sql_dsn_is_meant(&((const ConfigSpoke *)config->spokes->pdata[i])->dsn)) {
            return true;
        }
    }
    error_set(error, ERROR_CONFIG, "--round-trip needs a spoke whose dsn starts with sqlite: or odbc:");
    return error_hint(error, "leave the option out; a spoke on PostgreSQL converts no values");
}

static void round_trips_free(void *round_trips)
{
    if (round_trips != NULL) {
        g_array_unref(round_trips);
    }
}

CheckResult *check_run(const Invocation *invocation, CountDepth depth, GError **error)
{
    bool ok = config_check_has_sources(invocation->config, error) &&
              (!invocation->round_trip || check_has_sql_spoke(invocation->config, error));

    for (size_t i = 0; ok && i < invocation->argument_count; i++) {
        ok = config_source(invocation->config, invocation->arguments[i], error) != NULL;
    }
    if (!ok) {
        return NULL;
    }
    CheckResult *result = g_new0(CheckResult, 1);
    result->sources = g_ptr_array_new_with_free_func((GDestroyNotify)source_report_free);
    result->specs = g_ptr_array_new_with_free_func(message_free);
    result->dsns = g_ptr_array_new_with_free_func((GDestroyNotify)dsn_free);
    result->feeds = g_array_new(FALSE, FALSE, sizeof(FeedReport));
    result->round_trips = g_ptr_array_new_with_free_func(round_trips_free);
    check_all(result, invocation, depth);
    return result;
}

void check_result_free(CheckResult *result)
{
    g_ptr_array_unref(result->round_trips);
    g_array_unref(result->targets);
    g_array_unref(result->feeds);
    g_ptr_array_unref(result->sources);
    g_ptr_array_unref(result->dsns);
    g_ptr_array_unref(result->specs);
    g_free(result);
}

bool check_require_no_errors(const CheckResult *result, const char *consequence, GError **error)
{
    const unsigned errors = result->counts[SEVERITY_PROBLEM] + result->counts[SEVERITY_MISTAKE];

    return errors == 0 || error_set(error, result->counts[SEVERITY_MISTAKE] > 0 ? ERROR_CONFIG : ERROR_PROBLEM,
                                    "%s: %u error%s", consequence, errors, errors == 1 ? "" : "s");
}
