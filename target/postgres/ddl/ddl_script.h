/* Statements that bring a target's schema into line with the source's, and the running of them in the ledger's
 * transaction. */
#pragma once

#include "target/postgres/session/pg_target.h"

typedef enum {
    STEP_GUARD, /* a query that names what of the site's own is in the way, if anything is; these are run first */
    STEP_REQUIRED,
    STEP_OPTIONAL, /* the rows are the same without it, so a refusal is only logged */
    STEP_SHOWN,    /* is run elsewhere, and is here for a spoke that halts */
    STEP_SILENT,   /* changes rows or the ledger, and so is no reason to halt */
} StepKind;

typedef struct Migration Migration;

/* `subject` is for messages. */
Migration *migration_new(const char *subject);
void migration_free(Migration *migration);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Migration, migration_free)

void migration_add(Migration *migration, StepKind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool migration_is_empty(const Migration *migration);
/* The rights that the last step needs, for the hint if the user lacks them. A step that names none needs to own the
 * table that is the subject. `kind` is such as "TYPE", and a NULL `schema` stands for creating one. */
void migration_needs_owner(Migration *migration, const char *kind, const char *label);
void migration_needs_schema(Migration *migration, const char *schema);

/* Fails with ERROR_PROBLEM if the target refuses a step, or with all the statements if the spoke halts on DDL. */
MUST_CHECK bool migration_run(const Migration *migration, Target *target, GError **error);
