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

bool ddl_try(Ledger *ledger, const char *sql, GError **refusal, GError **error)
{
    return try_then(ledger, sql, "RELEASE ddl", refusal, error);
}

bool ddl_rehearse(Ledger *ledger, const char *sql, GError **refusal, GError **error)
{
    return try_then(ledger, sql, UNDO, refusal, error);
}
