#include "spoke/migration.h"

#include "base/log.h"
#include "spoke/ddl.h"

typedef struct {
    StepKind kind;
    char *sql;
} Step;

struct Migration {
    char *subject;
    GArray *steps;
};

static void step_clear(void *step)
{
    g_free(((Step *)step)->sql);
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
    const Step step = {kind, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_array_append_val(migration->steps, step);
}

static const Step *step_at(const Migration *migration, guint i)
{
    return &g_array_index(migration->steps, Step, i);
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

static bool run_guard(const Migration *migration, Ledger *ledger, const Step *guard, GError **error)
{
    g_autoptr(PGresult) found = ledger_query(ledger, guard->sql, (const char *const[]){NULL}, error);

    if (PQntuples(found) == 0) {
        return found != NULL;
    }
    error_set(error, ERROR_PROBLEM, "cannot follow a change to the schema of %s: the target's own %s is in the way",
              migration->subject, PQgetvalue(found, 0, 0));
    return error_hint(
        error, "rename or drop it there, and the spoke goes on; or set `ddl: stop`, and make the change by hand");
}

static bool run_step(const Migration *migration, Ledger *ledger, const Step *step, GError **error)
{
    g_autoptr(GError) refusal = NULL;

    if (step->kind == STEP_SILENT) {
        return ddl_run(ledger, step->sql, error);
    }
    if (!ddl_try(ledger, step->sql, &refusal, error)) {
        return error_prefix(error, "following a change to the schema of %s: ", migration->subject);
    }
    if (refusal == NULL) {
        return true;
    }
    if (step->kind == STEP_OPTIONAL) {
        log_info(ledger->who, "does without %s: %s", step->sql, refusal->message);
        return true;
    }
    error_set(error, ERROR_PROBLEM, "cannot follow a change to the schema of %s: %s", migration->subject,
              refusal->message);
    return error_hint(error,
                      "rename or drop what is in the way on the target, or have the table's owner run this; then the "
                      "spoke goes on: %s",
                      step->sql);
}

bool migration_run(const Migration *migration, Ledger *ledger, GError **error)
{
    bool sound = migration->steps->len == 0 ||
                 ((!*ledger->halts_on_ddl || check_allowed(migration, error)) && ledger_begin(ledger, error));

    for (guint i = 0; sound && i < migration->steps->len; i++) {
        sound = step_at(migration, i)->kind != STEP_GUARD || run_guard(migration, ledger, step_at(migration, i), error);
    }
    for (guint i = 0; sound && i < migration->steps->len; i++) {
        const Step *step = step_at(migration, i);
        sound = step->kind == STEP_GUARD || step->kind == STEP_SHOWN || run_step(migration, ledger, step, error);
    }
    return sound;
}
