#include "cli/setup/check_report.h"

bool command_check(const Invocation *invocation, GError **error)
{
    g_autoptr(CheckResult) result = check_run(invocation, invocation->exact ? COUNT_EXACTLY : COUNT_SAMPLE, error);

    if (result == NULL) {
        return false;
    }
    g_autoptr(json_t) report = check_as_json(result);
    report_print(report, invocation->json, check_append_text);
    return check_require_no_errors(result, "the check failed", error);
}
