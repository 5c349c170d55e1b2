/* A list of statements that change a target's schema, and the code that runs them in the open transaction. */
#pragma once

#include "target/postgres/session/pg_target.h"

typedef enum {
    STEP_GUARD, /* a query that returns the site's objects that are in the way; guards run before all other steps */
    STEP_REQUIRED,
    STEP_OPTIONAL, /* the rows do not depend on it, so a refusal is only logged */
    STEP_SHOWN,    /* runs elsewhere, and is listed only to be shown with `ddl: stop` */
    STEP_SILENT,   /* changes only rows or the target state, so it runs even with `ddl: stop` */
} DdlStepKind;

typedef struct {
    DdlStepKind kind;
    char *sql;
    char *ownership; /* the kind and name of the object that the user must own; or NULL */
    char *privilege; /* as GRANT spells it; or NULL */
    bool creates_schema;
} DdlStep;

typedef struct {
    char *subject;    /* the changed object, for messages */
    GPtrArray *steps; /* of DdlStep */
} DdlScript;

DdlScript *ddl_script_new(const char *subject);
void ddl_script_free(DdlScript *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DdlScript, ddl_script_free)

void ddl_script_add(DdlScript *script, DdlStepKind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* These say which privileges the last step needs, for the hint if the user lacks them. By default, the user must own
 * the table that is the subject. `kind` is such as "TYPE". A NULL `schema` means the privilege to create one. */
void ddl_script_needs_owner(DdlScript *script, const char *kind, const char *label);
void ddl_script_needs_schema(DdlScript *script, const char *schema);
/* Fails with ERROR_PROBLEM if the target refuses a step. With `ddl: stop`, fails with the statements as hints. */
MUST_CHECK bool ddl_script_run(const DdlScript *script, Target *target, GError **error);
