#include "target/postgres/ddl/ddl_script.h"

#include "base/log.h"
#include "postgres/client/quote.h"
#include "target/postgres/session/ddl_statement.h"

typedef struct {
    StepKind kind;
    char *sql;
    char *ownership; /* the object that the user must own, behind its kind; or NULL */
    char *right;     /* as GRANT words it; or NULL */
    bool creates_schema;
} Step;

struct Migration {
    char *subject;
    GArray *steps;
};

static void step_clear(void *step)
{
    g_free(((Step *)step)->sql);
    g_free(((Step *)step)->ownership);
    g_free(((Step *)step)->right);
}

Migration *migration_new(const char *subject)
{
    Migration *migration = g_new(Migration, 1);

    *migration = (Migration){g_strdup(subject), g_array_new(FALSE, FALSE, sizeof(Step))};
    g_array_set_clear_func(migration->steps, step_clear);
    return migration;
}

void migration_free(Migration *migration)
{
    g_array_unref(migration->steps);
    g_free(migration->subject);
    g_free(migration);
}

void migration_add(Migration *migration, StepKind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const Step step = {.kind = kind, .sql = g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_array_append_val(migration->steps, step);
}

static Step *step_at(const Migration *migration, guint i)
{
    return &g_array_index(migration->steps, Step, i);
}

bool migration_is_empty(const Migration *migration)
{
    return migration->steps->len == 0;
}

void migration_needs_owner(Migration *migration, const char *kind, const char *label)
{
    step_at(migration, migration->steps->len - 1)->ownership = g_strconcat(kind, " ", label, NULL);
}

void migration_needs_schema(Migration *migration, const char *schema)
{
    Step *step = step_at(migration, migration->steps->len - 1);
    g_autofree char *quoted = schema != NULL ? quoted_identifier(schema) : NULL;

    step->creates_schema = schema == NULL;
    step->right = schema != NULL ? g_strconcat("USAGE, CREATE ON SCHEMA ", quoted, NULL) : NULL;
}

static bool check_allowed(const Migration *migration, GError **error)
{
    bool has_ddl = false;

    for (guint i = 0; i < migration->steps->len; i++) {
        const Step *step = step_at(migration, i);
        if (step->kind == STEP_GUARD || step->kind == STEP_SILENT) {
            continue;
        }
        if (!has_ddl) {
            error_set(error, ERROR_PROBLEM, "the source has changed the schema of %s, and this spoke has `ddl: stop`",
                      migration->subject);
            error_hint(error, "make this change on the target, and the spoke goes on:");
        }
        has_ddl = true;
        error_hint(error, "%s;", step->sql);
    }
    return !has_ddl;
}

static bool run_guard(const Migration *migration, Target *target, const Step *guard, GError **error)
{
    g_autoptr(PGresult) found = pg_query(target, guard->sql, (const char *const[]){NULL}, error);

    if (PQntuples(found) == 0) {
        return found != NULL;
    }
    error_set(error, ERROR_PROBLEM, "cannot follow a change to the schema of %s: the target's own %s is in the way",
              migration->subject, PQgetvalue(found, 0, 0));
    return error_hint(
        error, "rename or drop it there, and the spoke goes on; or set `ddl: stop`, and make the change by hand");
}

static bool hint_rights(const Migration *migration, Target *target, const Step *step, GError **error)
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
    } else if (step->right != NULL) {
        g_string_printf(sql, "GRANT %s TO %s", step->right, user);
    }
    if (step->ownership != NULL) {
        g_string_append_printf(sql, "%sALTER %s OWNER TO %s", sql->len > 0 ? "; " : "", step->ownership, user);
    } else if (sql->len == 0) {
        g_string_printf(sql, "ALTER TABLE %s OWNER TO %s", migration->subject, user);
    }
    return error_hint(error, "on the target, as a superuser: %s", sql->str);
}

/* Right after the target has refused the step. */
static bool hint_fix(const Migration *migration, Target *target, const Step *step, GError **error)
{
    if (database_failed_with(pg_database(target), INSUFFICIENT_PRIVILEGE)) {
        return hint_rights(migration, target, step, error);
    }
    if (ddl_met_dependents(target)) {
        return error_hint(error,
                          "drop what depends on it on the target, and create that again once the spoke has gone on");
    }
    if (ddl_met_namesake(target)) {
        return error_hint(error, "rename or drop what has that name on the target, and the spoke goes on");
    }
    if (step->ownership != NULL || step->right != NULL || step->creates_schema) {
        return error_hint(error, "set `ddl: stop`, and make the change by hand");
    }
    return error_hint(error, "the spoke creates and loads the table again, if you run on the target: DROP TABLE %s",
                      migration->subject);
}

static bool run_step(const Migration *migration, Target *target, const Step *step, GError **error)
{
    g_autoptr(GError) refusal = NULL;

    if (step->kind == STEP_SILENT) {
        return ddl_run(target, step->sql, error);
    }
    if (!ddl_try(target, step->sql, &refusal, error)) {
        return error_prefix(error, "following a change to the schema of %s: ", migration->subject);
    }
    if (refusal == NULL) {
        return true;
    }
    if (step->kind == STEP_OPTIONAL) {
        log_info(target->who, "does without %s: %s", step->sql, refusal->message);
        return true;
    }
    error_set(error, ERROR_PROBLEM, "cannot follow a change to the schema of %s: %s", migration->subject,
              refusal->message);
    return hint_fix(migration, target, step, error);
}

bool migration_run(const Migration *migration, Target *target, GError **error)
{
    bool sound = migration_is_empty(migration) ||
                 ((!target->options->halts_on_ddl || check_allowed(migration, error)) && pg_begin(target, error));

    for (guint i = 0; sound && i < migration->steps->len; i++) {
        sound = step_at(migration, i)->kind != STEP_GUARD || run_guard(migration, target, step_at(migration, i), error);
    }
    for (guint i = 0; sound && i < migration->steps->len; i++) {
        const Step *step = step_at(migration, i);
        sound = step->kind == STEP_GUARD || step->kind == STEP_SHOWN || run_step(migration, target, step, error);
    }
    return sound;
}
