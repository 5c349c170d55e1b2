#include "cli/setup/check_report.h"

#include <stdio.h>

bool command_check(const Invocation *invocation, GError **error)
{
    g_autoptr(CheckResult) result = check_run(invocation, invocation->exact ? COUNT_EXACTLY : COUNT_SAMPLE, error);

    if (result == NULL) {
        return false;
    }
    g_autoptr(json_t) report = check_as_json(result);
    report_print(report, invocation->json, check_as_text);
    return (fflush(stdout) == 0 || error_from_errno(error, "cannot write the output")) &&
           check_require_no_errors(result, "the check failed", error);
}
