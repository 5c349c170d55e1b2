#include "target/postgres/check/check_context.h"

bool check_skip_unreadable(const TargetCheck *check, const char *what, GError **failure, GError **error)
{
    if (PQtransactionStatus(check->database->connection) != PQTRANS_INERROR) {
        return error_pass(error, failure);
    }
    /* A missing privilege has a finding of its own. */
    if (!database_failed_with(check->database, INSUFFICIENT_PRIVILEGE)) {
        finding_remedy(findings_add(check->findings, SEVERITY_WARNING, "unread", check->place,
                                    "%s on the target was not checked: %s", what, (*failure)->message),
                       "try again later; the spoke checks it too");
    }
    return true;
}

Finding *check_report_mismatch(const TargetCheck *check, const GError *mismatch)
{
    return findings_add_error(check->findings, SEVERITY_PROBLEM, "misfit", check->place, mismatch);
}
