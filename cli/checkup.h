/* All the checks of the file against its sources and targets, which `check` shows and `prepare` refuses on. */
#pragma once

#include "capture/check/source_report.h"
#include "cli/command.h"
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
} Checkup;

/* Fails only for a file without sources, or a name that it lacks. */
Checkup *checkup_run(const Invocation *invocation, CountDepth depth, GError **error);
void checkup_free(Checkup *checkup);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Checkup, checkup_free)

/* If there are errors, fails with `consequence` and their number, under the code of the worst. */
MUST_CHECK bool checkup_pass(const Checkup *checkup, const char *consequence, GError **error);
