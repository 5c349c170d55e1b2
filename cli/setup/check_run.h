/* Checks the configuration against its sources and targets. `check` prints the result, and `prepare` stops on errors.
 */
#pragma once

#include "capture/check/source_report.h"
#include "cli/common/command.h"
#include "ingest/check/feed_check.h"
#include "target/check/target_check.h"

typedef struct {
    GPtrArray *sources; /* a SourceReport for each source that the command line names, or for all */
    GPtrArray *specs;   /* the reports borrow these, and the DSNs */
    GPtrArray *dsns;
    GArray *feeds;          /* a FeedReport for each of `sources`; zeros if it has no feed, or the feed was not tried */
    GArray *targets;        /* of TargetReport */
    GPtrArray *round_trips; /* for each of `targets`: a GArray of RoundTrip, or NULL if none was asked for */
    unsigned counts[SEVERITY_MISTAKE + 1];
} CheckResult;

/* Fails only if the configuration has no sources, or an argument is not one of them. */
CheckResult *check_run(const Invocation *invocation, CountDepth depth, GError **error);
void check_result_free(CheckResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CheckResult, check_result_free)

/* If there are errors, fails with "`consequence`: N errors". The code is that of the worst error. */
MUST_CHECK bool check_require_no_errors(const CheckResult *result, const char *consequence, GError **error);
