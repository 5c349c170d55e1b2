#include "spoke/ddl.h"

#define INVALID_PARAMETER_VALUE "22023"
#define UNDO "ROLLBACK TO ddl; RELEASE ddl"

bool ddl_run(Ledger *ledger, const char *sql, GError **error)
{
    g_autoptr(GError) failure = NULL;

    /* Parameters, even none, keep it to one statement. */
    if (ledger_execute(ledger, sql, (const char *const[]){NULL}, &failure)) {
        return true;
    }
    /* The catalogs' unique indexes are what decides such a race. */
    if (database_failed_with(ledger->database, UNIQUE_VIOLATION) &&
        g_regex_match_simple("\\bpg_(type|class|namespace|extension|collation)_\\w+_index\\b", failure->message, 0,
                             0)) {
        failure->code = ERROR_RETRY;
    }
    return error_pass(error, &failure);
}

static bool try_then(Ledger *ledger, const char *sql, const char *conclusion, GError **refusal, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (!ledger_execute(ledger, "SAVEPOINT ddl", NULL, error)) {
        return false;
    }
    if (ddl_run(ledger, sql, &failure)) {
        return ledger_execute(ledger, conclusion, NULL, error);
    }
    /* That is how an unknown locale or storage parameter fails. */
    if (!error_is(failure, ERROR_PROBLEM) && !database_failed_with(ledger->database, INVALID_PARAMETER_VALUE)) {
        return error_pass(error, &failure);
    }
    *refusal = g_steal_pointer(&failure);
    return ledger_execute(ledger, UNDO, NULL, error);
}

static bool failed_with_one_of(const Ledger *ledger, const char *const *sqlstates)
{
    return g_strv_contains(sqlstates, ledger->database->sqlstate);
}

bool ddl_met_dependents(const Ledger *ledger)
{
    /* The second is for a column that is retyped under a view, a rule or a trigger. */
    return failed_with_one_of(ledger, (const char *const[]){"2BP01", "0A000", NULL});
}

bool ddl_met_namesake(const Ledger *ledger)
{
    /* Of a column, a relation, a function or another object. */
    return failed_with_one_of(ledger, (const char *const[]){"42701", "42P07", "42723", "42710", NULL});
}

bool ddl_try(Ledger *ledger, const char *sql, GError **refusal, GError **error)
{
    return try_then(ledger, sql, "RELEASE ddl", refusal, error);
}

bool ddl_rehearse(Ledger *ledger, const char *sql, GError **refusal, GError **error)
{
    return try_then(ledger, sql, UNDO, refusal, error);
}
