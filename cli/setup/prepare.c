#include "capture/prepare/prepare.h"
#include "cli/setup/check_report.h"

#include <stdio.h>

static const char *describe_consequence(const SourceReport *report)
{
    if (report->resets) {
        return ", which will be copied again to every spoke";
    }
    if (!report->state.server.is_pending) {
        return "";
    }
    return source_report_needs_slot(report) ? "; it was upgraded and has a new slot, so every spoke compares its "
                                              "tables and gets the rows that differ"
                                            : "; it was upgraded and has kept its slot";
}

static bool prepare_source(const Invocation *invocation, const SourceReport *report, GError **error)
{
    if (source_report_is_migration(report)) {
        printf("%ssource %s has nothing to prepare: without spokes, the copy of a feed needs no slot\n",
               invocation->dry_run ? "-- " : "", report->source);
        return true;
    }
    const bool has_work = source_report_has_work(report);
    if (invocation->dry_run) {
        g_autofree char *script = prepare_script(report, error);
        if (script == NULL) {
            return false;
        }
        printf("-- source %s%s\n%s", report->source, has_work ? "" : " is already prepared", script);
        return true;
    }
    g_autoptr(Latch) latch = latch_new();
    if (has_work && !prepare_run(report, latch, error)) {
        return false;
    }
    printf("source %s is %sprepared: %u table%s%s\n", report->source, has_work ? "" : "already ", report->tables->len,
           report->tables->len == 1 ? "" : "s", describe_consequence(report));
    return true;
}

/* Missing privileges do not prevent --dry-run, because an administrator can run its script instead of this user. */
static bool lacks_only_privileges(const CheckResult *result)
{
    unsigned missing = 0;

    for (guint i = 0; i < result->sources->len; i++) {
        const SourceReport *report = result->sources->pdata[i];
        for (guint k = 0; (report->resolved != NULL || source_report_is_migration(report)) && k < report->findings->len;
             k++) {
            const Finding *finding = report->findings->pdata[k];
            missing += finding->severity == SEVERITY_PROBLEM && strcmp(finding->kind, "grant") == 0;
        }
    }
    return missing == result->counts[SEVERITY_PROBLEM] + result->counts[SEVERITY_MISTAKE];
}

bool command_prepare(const Invocation *invocation, GError **error)
{
    g_autoptr(CheckResult) result = check_run(invocation, COUNT_FOR_ERRORS, error);

    if (result == NULL) {
        return false;
    }
    const bool passes = check_require_no_errors(result, "", NULL);
    bool ok = (invocation->dry_run && lacks_only_privileges(result)) ||
              check_require_no_errors(result, "nothing was changed", error);
    g_autoptr(json_t) findings = check_findings_as_json(result, passes);
    g_autoptr(GString) text = g_string_new(NULL);

    findings_append(text, findings, passes);
    (void)fputs(text->str, stderr);
    for (guint i = 0; ok && i < result->sources->len; i++) {
        ok = prepare_source(invocation, result->sources->pdata[i], error);
    }
    return ok;
}
