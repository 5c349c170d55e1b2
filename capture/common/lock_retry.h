/* Changes a source's tables without holding its application up: a lock is waited for in short tries, for as long as it
 * takes, and the log says for which. Each step is atomic. Blocks. */
#pragma once

#include "postgres/client/database.h"

/* Appends the statements for `count` steps from `first` on. It is called anew for each try, within its transaction. */
typedef bool (*StepWriter)(void *context, guint first, guint count, GString *sql, GError **error);

typedef struct {
    const GPtrArray *tables; /* the label of the one that each step changes */
    StepWriter write;
    void *context;
} Steps;

MUST_CHECK bool steps_take(const Steps *steps, Database *database, const char *who, GError **error);
/* The same for `statements` that change no table of the application's, but `subject`. */
MUST_CHECK bool steps_take_other(const char *statements, const char *subject, Database *database, const char *who,
                                 GError **error);

/* These append to a psql script instead, with a transaction for each step. */
MUST_CHECK bool steps_script(const Steps *steps, GString *script, GError **error);
void steps_script_other(const char *statements, GString *script);
/* And this one statements that no transaction may hold. */
void steps_script_bare(const char *statements, GString *script);
