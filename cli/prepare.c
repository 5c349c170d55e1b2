#include "capture/prepare/prepare.h"
#include "cli/check_json.h"
#include "cli/findings_text.h"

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
static bool lacks_only_rights(const Checkup *checkup)
{
    unsigned missing = 0;

    for (guint i = 0; i < checkup->sources->len; i++) {
        const SourceReport *inspection = g_array_index(checkup->sources, CheckedSource, i).inspection;
        for (guint k = 0; inspection->resolved != NULL && k < inspection->findings->len; k++) {
            const Finding *finding = inspection->findings->pdata[k];
            missing += finding->severity == SEVERITY_PROBLEM && strcmp(finding->kind, "grant") == 0;
        }
    }
    return missing == checkup->counts[SEVERITY_PROBLEM] + checkup->counts[SEVERITY_MISTAKE];
}

bool command_prepare(const Invocation *invocation, GError **error)
{
    g_autoptr(Checkup) checkup = checkup_run(invocation, COUNT_FOR_ERRORS, error);

    if (checkup == NULL) {
        return false;
    }
    const bool passes = checkup_pass(checkup, "", NULL);
    bool sound =
        (invocation->dry_run && lacks_only_rights(checkup)) || checkup_pass(checkup, "nothing was changed", error);
    g_autoptr(json_t) findings = passes ? check_warnings_as_json(checkup) : check_errors_as_json(checkup);
    g_autoptr(GString) text = g_string_new(NULL);

    (passes ? findings_append_warnings : findings_append_errors)(text, findings);
    (void)fputs(text->str, stderr);
    for (guint i = 0; sound && i < checkup->sources->len; i++) {
        sound = carry_out(invocation, &g_array_index(checkup->sources, CheckedSource, i), error);
    }
    return sound;
}
