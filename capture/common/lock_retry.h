/* Runs the steps of `prepare` and `unprepare` on a source, or writes them to a psql script. Each step is atomic.
 *
 * A step never makes the application wait long: it asks for its lock with a short timeout, and tries again for as long
 * as it takes. The log names the lock. All calls block. */
#pragma once

#include "postgres/client/database.h"

typedef struct {
    Database *database;
    const char *who;
    GString *script; /* if not NULL, the steps are appended here and not run, each in a transaction of its own */
} StepRunner;

/* Appends the statements of `count` steps, from `first` on. It is called again for each try, within its transaction. */
typedef bool (*StepWriter)(void *context, guint first, guint count, GString *sql, GError **error);

/* One step for each table. */
typedef struct {
    const GPtrArray *tables; /* their labels */
    StepWriter write;
    void *context;
} TableSteps;

MUST_CHECK bool steps_run_for_tables(const StepRunner *runner, const TableSteps *steps, GError **error);
/* One step that changes `subject`, which is not a table of the application. Does nothing if `sql` is empty. */
MUST_CHECK bool step_run(const StepRunner *runner, const char *sql, const char *subject, GError **error);
/* For statements that cannot run in a transaction block. They are tried only once. */
MUST_CHECK bool step_run_bare(const StepRunner *runner, const char *sql, GError **error);
