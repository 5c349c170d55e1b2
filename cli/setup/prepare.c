#include "capture/prepare/prepare.h"
#include "cli/setup/check_json.h"
#include "cli/setup/findings_text.h"

#include <stdio.h>
#include <string.h>

static bool carry_out(const Invocation *invocation, const CheckedSource *source, GError **error)
{
    const SourceReport *inspection = source->inspection;
    const bool has_work = source_report_has_work(inspection);

    if (invocation->dry_run) {
        g_autofree char *script = prepare_script(inspection, error);
        if (script == NULL) {
            return false;
        }
        printf("-- source %s%s\n%s", inspection->source, has_work ? "" : " is already prepared", script);
        return true;
    }
    g_autoptr(Latch) latch = latch_new();
    if (has_work && !prepare_run(inspection, source->dsn, latch, error)) {
        return false;
    }
    printf("source %s is %sprepared: %u table%s%s\n", inspection->source, has_work ? "" : "already ",
           inspection->tables->len, inspection->tables->len == 1 ? "" : "s",
           inspection->resets ? ", which every spoke will load afresh" : "");
    return true;
}

/* An administrator can run the script in this user's place, whatever rights this user lacks on the sources. */
static bool lacks_only_rights(const CheckResult *result)
{
    unsigned missing = 0;

    for (guint i = 0; i < result->sources->len; i++) {
        const SourceReport *inspection = g_array_index(result->sources, CheckedSource, i).inspection;
        for (guint k = 0; inspection->resolved != NULL && k < inspection->findings->len; k++) {
            const Finding *finding = inspection->findings->pdata[k];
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
    bool sound = (invocation->dry_run && lacks_only_rights(result)) ||
                 check_require_no_errors(result, "nothing was changed", error);
    g_autoptr(json_t) findings = passes ? check_warnings_as_json(result) : check_errors_as_json(result);
    g_autoptr(GString) text = g_string_new(NULL);

    (passes ? findings_append_warnings : findings_append_errors)(text, findings);
    (void)fputs(text->str, stderr);
    for (guint i = 0; sound && i < result->sources->len; i++) {
        sound = carry_out(invocation, &g_array_index(result->sources, CheckedSource, i), error);
    }
    return sound;
}
