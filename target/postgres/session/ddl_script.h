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
} DdlStepKind;

typedef struct DdlScript DdlScript;

/* `subject` is for messages. */
DdlScript *ddl_script_new(const char *subject);
void ddl_script_free(DdlScript *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DdlScript, ddl_script_free)

void ddl_script_add(DdlScript *script, DdlStepKind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool ddl_script_is_empty(const DdlScript *script);
/* The rights that the last step needs, for the hint if the user lacks them. A step that names none needs to own the
 * table that is the subject. `kind` is such as "TYPE", and a NULL `schema` stands for creating one. */
void ddl_script_needs_owner(DdlScript *script, const char *kind, const char *label);
void ddl_script_needs_schema(DdlScript *script, const char *schema);

/* Fails with ERROR_PROBLEM if the target refuses a step, or with all the statements if the spoke halts on DDL. */
MUST_CHECK bool ddl_script_run(const DdlScript *script, Target *target, GError **error);
