#include "target/postgres/session/ddl_script.h"

#include "base/log.h"
#include "base/text.h"
#include "postgres/client/quote.h"
#include "target/ddl_errors.h"
#include "target/postgres/session/ddl_statement.h"

static void step_free(void *data)
{
    DdlStep *step = data;

    g_free(step->sql);
    g_free(step->ownership);
    g_free(step->privilege);
    g_free(step);
}

DdlScript *ddl_script_new(const char *subject)
{
    return g_memdup2(&(DdlScript){g_strdup(subject), g_ptr_array_new_with_free_func(step_free)}, sizeof(DdlScript));
}

void ddl_script_free(DdlScript *script)
{
    g_ptr_array_unref(script->steps);
    g_free(script->subject);
    g_free(script);
}

void ddl_script_add(DdlScript *script, DdlStepKind kind, const char *format, ...)
{
    FORMAT_ARGUMENTS(sql, g_strdup_vprintf);
    const DdlStep step = {.kind = kind, .sql = g_steal_pointer(&sql)};
    g_ptr_array_add(script->steps, g_memdup2(&step, sizeof step));
}

void ddl_script_needs_owner(DdlScript *script, const char *kind, const char *label)
{
    DdlStep *step = script->steps->pdata[script->steps->len - 1];

    step->ownership = g_strconcat(kind, " ", label, NULL);
}

void ddl_script_needs_schema(DdlScript *script, const char *schema)
{
    DdlStep *step = script->steps->pdata[script->steps->len - 1];
    g_autofree char *quoted = schema != NULL ? quoted_identifier(schema) : NULL;

    step->creates_schema = schema == NULL;
    step->privilege = schema != NULL ? g_strconcat("USAGE, CREATE ON SCHEMA ", quoted, NULL) : NULL;
}

static bool fail_if_ddl(const DdlScript *script, GError **error)
{
    bool has_ddl = false;

    for (guint i = 0; i < script->steps->len; i++) {
        const DdlStep *step = script->steps->pdata[i];
        if (step->kind == STEP_GUARD || step->kind == STEP_SILENT) {
            continue;
        }
        if (!has_ddl) {
            ddl_error_stopped(error, script->subject);
        }
        has_ddl = true;
        error_hint(error, "%s;", step->sql);
    }
    return !has_ddl;
}

static bool run_guard(const DdlScript *script, Target *target, const DdlStep *guard, GError **error)
{
    g_autoptr(PGresult) found = pg_query(target, guard->sql, (const char *const[]){NULL}, error);

    if (PQntuples(found) == 0) {
        return found != NULL;
    }
    return ddl_error_in_the_way(error, script->subject, PQgetvalue(found, 0, 0));
}

static bool hint_privileges(const DdlScript *script, Target *target, const DdlStep *step, GError **error)
{
    g_autoptr(PGresult) names =
        pg_query(target, "SELECT quote_ident(current_user), quote_ident(current_database())", NULL, NULL);
    g_autoptr(GString) sql = g_string_new(NULL);

    if (names == NULL) {
        return false;
    }
    const char *user = PQgetvalue(names, 0, 0);
    if (step->creates_schema) {
        g_string_printf(sql, "GRANT CREATE ON DATABASE %s TO %s", PQgetvalue(names, 0, 1), user);
    } else if (step->privilege != NULL) {
        g_string_printf(sql, "GRANT %s TO %s", step->privilege, user);
    }
    if (step->ownership != NULL) {
        g_string_append_printf(sql, "%sALTER %s OWNER TO %s", sql->len > 0 ? "; " : "", step->ownership, user);
    } else if (sql->len == 0) {
        g_string_printf(sql, "ALTER TABLE %s OWNER TO %s", script->subject, user);
    }
    return error_hint(error, "on the target, as a superuser: %s", sql->str);
}

/* Right after the target has refused the step. */
static bool hint_fix(const DdlScript *script, Target *target, const DdlStep *step, GError **error)
{
    if (database_failed_with(pg_database(target), INSUFFICIENT_PRIVILEGE)) {
        return hint_privileges(script, target, step, error);
    }
    if (ddl_failed_on_dependents(target)) {
        return error_hint(error,
                          "drop what depends on it on the target, and create that again once the spoke has gone on");
    }
    if (ddl_failed_on_name(target)) {
        return error_hint(error, NAME_TAKEN_HINT);
    }
    if (step->ownership != NULL || step->privilege != NULL || step->creates_schema) {
        return error_hint(error, "set `ddl: stop`, and make the change by hand");
    }
    return error_hint(error, COPY_AGAIN_HINT, script->subject);
}

static bool run_step(const DdlScript *script, Target *target, const DdlStep *step, GError **error)
{
    g_autoptr(GError) refusal = NULL;

    if (step->kind == STEP_SILENT) {
        return ddl_run(target, step->sql, error);
    }
    if (!ddl_try(target, step->sql, &refusal, error)) {
        return ddl_error_interrupted(error, script->subject);
    }
    if (refusal == NULL) {
        return true;
    }
    if (step->kind == STEP_OPTIONAL) {
        log_info(target->who, "does without %s: %s", step->sql, refusal->message);
        return true;
    }
    ddl_error_refused(error, script->subject, refusal);
    return hint_fix(script, target, step, error);
}

bool ddl_script_run(const DdlScript *script, Target *target, GError **error)
{
    bool ok = script->steps->len == 0 ||
              ((!target->options->halts_on_ddl || fail_if_ddl(script, error)) && pg_begin(target, error));

    for (guint i = 0; ok && i < script->steps->len; i++) {
        const DdlStep *step = script->steps->pdata[i];
        ok = step->kind != STEP_GUARD || run_guard(script, target, step, error);
    }
    for (guint i = 0; ok && i < script->steps->len; i++) {
        const DdlStep *step = script->steps->pdata[i];
        ok = step->kind == STEP_GUARD || step->kind == STEP_SHOWN || run_step(script, target, step, error);
    }
    return ok;
}
