/* All the checks of the file against its sources and targets, which `check` shows and `prepare` refuses on. */
#pragma once

#include "capture/check/source_report.h"
#include "cli/common/command.h"
#include "target/postgres/check/target_check.h"

typedef struct {
    Pb__Spec *spec;
    Dsn *dsn; /* NULL if it is at fault */
    SourceReport *inspection;
} CheckedSource;

typedef struct {
    GArray *sources; /* of CheckedSource: those that the command line names, or all */
    GArray *visits;  /* of Visit */
    unsigned counts[SEVERITY_MISTAKE + 1];
} CheckResult;

/* Fails only for a file without sources, or a name that it lacks. */
CheckResult *check_run(const Invocation *invocation, CountDepth depth, GError **error);
void check_result_free(CheckResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CheckResult, check_result_free)

/* If there are errors, fails with `consequence` and their number, under the code of the worst. */
MUST_CHECK bool check_require_no_errors(const CheckResult *result, const char *consequence, GError **error);
