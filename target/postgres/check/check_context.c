#include "target/postgres/check/check_context.h"

bool check_skip_unreadable(const TargetCheck *check, const char *what, GError **failure, GError **error)
{
    if (PQtransactionStatus(check->database->connection) != PQTRANS_INERROR) {
        return error_pass(error, failure);
    }
    /* A missing privilege has a finding of its own. */
    if (!database_failed_with(check->database, INSUFFICIENT_PRIVILEGE)) {
        finding_unread(check->report, what, *failure);
    }
    return true;
}
