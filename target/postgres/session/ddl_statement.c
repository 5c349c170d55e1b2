#include "target/postgres/session/ddl_statement.h"

#define INVALID_PARAMETER_VALUE "22023"
#define UNDO "ROLLBACK TO ddl; RELEASE ddl"

bool ddl_run(Target *target, const char *sql, GError **error)
{
    g_autoptr(GError) failure = NULL;

    /* A parameter list, even an empty one, limits the text to one statement. */
    if (pg_execute(target, sql, (const char *const[]){NULL}, &failure)) {
        return true;
    }
    /* When two sessions create the same object, a unique index of the catalog refuses the second. */
    if (database_failed_with(pg_database(target), UNIQUE_VIOLATION) &&
        g_regex_match_simple("\\bpg_(type|class|namespace|extension|collation)_\\w+_index\\b", failure->message, 0,
                             0)) {
        failure->code = ERROR_RETRY;
    }
    return error_pass(error, &failure);
}

static bool try_then(Target *target, const char *sql, const char *conclusion, GError **refusal, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (!pg_execute(target, "SAVEPOINT ddl", NULL, error)) {
        return false;
    }
    if (ddl_run(target, sql, &failure)) {
        return pg_execute(target, conclusion, NULL, error);
    }
    /* An unknown locale or storage parameter fails with INVALID_PARAMETER_VALUE. */
    if (!error_is(failure, ERROR_PROBLEM) && !database_failed_with(pg_database(target), INVALID_PARAMETER_VALUE)) {
        return error_pass(error, &failure);
    }
    *refusal = g_steal_pointer(&failure);
    return pg_execute(target, UNDO, NULL, error);
}

bool ddl_failed_on_dependents(const Target *target)
{
    /* 0A000 is for a change of type of a column that a view, a rule or a trigger uses. */
    return g_strv_contains((const char *const[]){"2BP01", "0A000", NULL}, pg_database(target)->sqlstate);
}

bool ddl_failed_on_name(const Target *target)
{
    /* A duplicate column, relation, function or other object. */
    return g_strv_contains((const char *const[]){"42701", "42P07", "42723", "42710", NULL},
                           pg_database(target)->sqlstate);
}

bool ddl_try(Target *target, const char *sql, GError **refusal, GError **error)
{
    return try_then(target, sql, "RELEASE ddl", refusal, error);
}

bool ddl_dry_run(Target *target, const char *sql, GError **refusal, GError **error)
{
    return try_then(target, sql, UNDO, refusal, error);
}
