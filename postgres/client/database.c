#include "postgres/client/database.h"

#include "base/clock.h"
#include "postgres/client/quote.h"

#include <poll.h>

char *connection_message(const PGconn *connection)
{
    const char *message = PQerrorMessage(connection);
    return *message != '\0' ? g_strndup(message, strcspn(message, "\n")) : g_strdup("the server ended the connection");
}

/* The name of the function that has failed because the search_path is empty, or NULL. An error's context may quote a
 * row, so the result may be row data, and must not go into a hint. */
static char *find_function_without_path(const Database *database, const char *context)
{
    const bool lacks_name = database_failed_with(database, UNDEFINED_FUNCTION) ||
                            database_failed_with(database, UNDEFINED_TABLE) ||
                            database_failed_with(database, UNDEFINED_OBJECT);
    const char *word = lacks_name && context != NULL ? strstr(context, "function ") : NULL;
    const char *name = word != NULL ? word + strlen("function ") : NULL;

    return name != NULL ? g_strndup(name, strcspn(name, " \n")) : NULL;
}

/* The classes that are listed are about connections, objects, locks and the server itself. */
static bool detail_may_quote_rows(const char *sqlstate)
{
    static const char *const harmless[] = {"08", "0A", "25", "28", "2B", "3D", "40",
                                           "42", "53", "55", "57", "58", NULL};
    g_autofree char *class = g_strndup(sqlstate, 2);

    return !g_strv_contains(harmless, class);
}

bool database_fail(Database *database, const PGresult *result, GError **error)
{
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    const char *context = PQresultErrorField(result, PG_DIAG_CONTEXT);

    g_strlcpy(database->sqlstate, sqlstate != NULL ? sqlstate : "", sizeof database->sqlstate);
    if (sqlstate == NULL) {
        g_autofree char *message = connection_message(database->connection);
        return error_set(error, ERROR_RETRY, "%s", message);
    }
    /* PgBouncer uses one code for all its errors and its server's. Unlike PostgreSQL, it names no source file. */
    const bool is_from_pooler =
        strcmp(sqlstate, "08P01") == 0 && PQresultErrorField(result, PG_DIAG_SOURCE_FILE) == NULL;
    const ErrorCode code = is_from_pooler ? ERROR_RETRY : sqlstate_classify(sqlstate);
    g_autofree char *function = find_function_without_path(database, context);
    g_autofree char *rest = g_strdup_printf("%s%.500s", detail != NULL ? ": " : "", detail != NULL ? detail : "");

    /* An error from a function may quote any data. */
    if (code == ERROR_CONFLICT || context != NULL) {
        sqlstate_fail_quoting(sqlstate, code, primary, error);
        error_append_values(error, "%s%s%s", rest, function != NULL ? ", in the function " : "",
                            function != NULL ? function : "");
    } else if (detail_may_quote_rows(sqlstate)) {
        error_set(error, code, "%s", primary);
        error_append_values(error, "%s", rest);
    } else {
        error_set(error, code, "%s%s", primary, rest);
    }
    return function != NULL &&
           error_hint(error, "the search_path is empty for trailhub; give the function its own, "
                             "with its name as above: ALTER FUNCTION name SET search_path FROM CURRENT");
}

bool database_failed_with(const Database *database, const char *sqlstate)
{
    return strcmp(database->sqlstate, sqlstate) == 0;
}

bool database_hint_grant(const Database *database, const char *what, GError **error)
{
    g_autofree char *user = quoted_identifier(PQuser(database->connection));

    return database_failed_with(database, INSUFFICIENT_PRIVILEGE) && error_hint(error, "GRANT %s TO %s", what, user);
}

bool database_check_idle(Database *database, GError **error)
{
    /* The first read may get only the server's last message. */
    for (int i = 0; i < 2; i++) {
        if (PQconsumeInput(database->connection) != 1) {
            return database_fail(database, NULL, error);
        }
    }
    return true;
}

static bool await(Database *database, short events, GError **error)
{
    const int64_t timeout_ms = database->deadline_ms != 0 ? clock_until(database->deadline_ms) : WAIT_FOREVER;

    if (timeout_ms == 0) {
        return error_set(error, ERROR_RETRY, NO_ANSWER_MESSAGE);
    }
    return (PQsocket(database->connection) < 0 ||
            latch_wait_socket(database->latch, PQsocket(database->connection), events, timeout_ms, error)) &&
           (PQconsumeInput(database->connection) == 1 || database_fail(database, NULL, error));
}

bool database_receive(Database *database, GError **error)
{
    return await(database, POLLIN, error);
}

bool database_flush(Database *database, GError **error)
{
    for (int unsent = 0; (unsent = PQflush(database->connection)) != 0;) {
        if (unsent < 0) {
            return database_fail(database, NULL, error);
        }
        if (!await(database, POLLIN | POLLOUT, error)) {
            return false;
        }
        /* Makes libpq parse the notices that it has read, and so free them. */
        (void)PQisBusy(database->connection);
    }
    return true;
}

bool database_next_result(Database *database, PGresult **result, GError **error)
{
    while (PQisBusy(database->connection)) {
        if (!database_receive(database, error)) {
            return false;
        }
    }
    *result = PQgetResult(database->connection);
    return true;
}

bool database_poll_copy(Database *database, char **data, int *length, GError **error)
{
    PQfreemem(g_steal_pointer(data));
    *length = PQgetCopyData(database->connection, data, 1);
    if (*length != 0) {
        return true;
    }
    if (!latch_check(database->latch, error)) {
        return false;
    }
    if (PQconsumeInput(database->connection) != 1) {
        return database_fail(database, NULL, error);
    }
    *length = PQgetCopyData(database->connection, data, 1);
    return true;
}

PGresult *database_finish(Database *database, GError **error)
{
    g_autoptr(PGresult) last = NULL;
    PGresult *next = NULL;

    if (!database_flush(database, error)) {
        return NULL;
    }
    do {
        /* An error that the server sent before it closed the connection says more than the closing does. */
        const bool has_failed = last != NULL && PQresultStatus(last) == PGRES_FATAL_ERROR;
        if (!database_next_result(database, &next, has_failed ? NULL : error)) {
            if (has_failed) {
                break;
            }
            return NULL;
        }
        if (next != NULL) {
            PQclear(has_failed ? next : last);
            last = has_failed ? last : next;
        }
    } while (next != NULL && PQresultStatus(last) != PGRES_COPY_IN && PQresultStatus(last) != PGRES_COPY_OUT &&
             PQresultStatus(last) != PGRES_COPY_BOTH);
    return PQresultStatus(last) != PGRES_FATAL_ERROR || database_fail(database, last, error) ? g_steal_pointer(&last)
                                                                                             : NULL;
}

static PGresult *finish_sent(Database *database, bool is_sent, GError **error)
{
    return is_sent || database_fail(database, NULL, error) ? database_finish(database, error) : NULL;
}

static PGresult *run(Database *database, const char *sql, const char *const *parameters, GError **error)
{
    const int sent = parameters == NULL
                         ? PQsendQuery(database->connection, sql)
                         : PQsendQueryParams(database->connection, sql, (int)g_strv_length((char **)parameters), NULL,
                                             parameters, NULL, NULL, 0);

    return finish_sent(database, sent == 1, error);
}

/* A default of the role applies only to those of a pooler's connections that were opened after it was set. */
static bool check_default_role(Database *database, GError **error)
{
    g_autoptr(PGresult) role = run(database, "SHOW session_replication_role", NULL, error);

    if (role == NULL || strcmp(PQgetvalue(role, 0, 0), "replica") == 0) {
        return role != NULL;
    }
    error_set(error, ERROR_RETRY, "session_replication_role is replica on only some of the pooler's connections");
    return error_hint(error, "have the pooler open its connections again: RECONNECT, in PgBouncer's console");
}

bool database_begin(Database *database, Access access, GError **error)
{
    /* Another client may have changed a pooled session's defaults, so BEGIN names its own. */
    g_autofree char *sql = g_strdup_printf("BEGIN ISOLATION LEVEL READ COMMITTED, %s; %s",
                                           access == READ_ONLY ? "READ ONLY" : "READ WRITE",
                                           database_is_pooled(database) ? database->local_settings : "");
    g_autoptr(PGresult) result = run(database, sql, NULL, error);

    return result != NULL && (!database_is_pooled(database) || database->replica_role != REPLICA_BY_DEFAULT ||
                              check_default_role(database, error));
}

/* Ends the transaction again, so that the pooler can give the session to another client. */
static PGresult *run_in_transaction(Database *database, const char *sql, const char *const *parameters, GError **error)
{
    g_autoptr(PGresult) result =
        database_begin(database, READ_WRITE, error) ? run(database, sql, parameters, error) : NULL;
    const PGTransactionStatusType status = PQtransactionStatus(database->connection);

    if (status != PQTRANS_INTRANS && status != PQTRANS_INERROR) {
        return g_steal_pointer(&result);
    }
    g_autoptr(PGresult) end =
        run(database, result != NULL ? "COMMIT" : "ROLLBACK", NULL, result != NULL ? error : NULL);
    return end != NULL ? g_steal_pointer(&result) : NULL;
}

PGresult *database_query(Database *database, const char *sql, const char *const *parameters, GError **error)
{
    return database_is_pooled(database) && PQtransactionStatus(database->connection) == PQTRANS_IDLE
               ? run_in_transaction(database, sql, parameters, error)
               : run(database, sql, parameters, error);
}

bool database_execute(Database *database, const char *sql, const char *const *parameters, GError **error)
{
    g_autoptr(PGresult) result = database_query(database, sql, parameters, error);
    return result != NULL;
}

const char *database_send_prepare(Database *database, const char *sql)
{
    char *name = g_strdup_printf("trailhub_%u", database->preparations++);

    g_hash_table_insert(database->prepared, g_strdup(sql), name);
    return PQsendPrepare(database->connection, name, sql, 0, NULL) == 1 ? name : NULL;
}

PGresult *database_query_prepared(Database *database, const char *sql, const char *const *parameters, GError **error)
{
    if (database_is_pooled(database)) {
        return database_query(database, sql, parameters, error);
    }
    const char *name = g_hash_table_lookup(database->prepared, sql);
    if (name == NULL) {
        name = database_send_prepare(database, sql);
        g_autoptr(PGresult) prepared = finish_sent(database, name != NULL, error);
        if (prepared == NULL) {
            g_hash_table_remove(database->prepared, sql);
            return NULL;
        }
    }
    const int count = (int)g_strv_length((char **)parameters);
    return finish_sent(database, PQsendQueryPrepared(database->connection, name, count, parameters, NULL, NULL, 0) == 1,
                       error);
}

bool database_recover(Database *database, GError **failure, GError **error)
{
    const PGTransactionStatusType status = PQtransactionStatus(database->connection);

    if (status != PQTRANS_IDLE && status != PQTRANS_INERROR) {
        return error_pass(error, failure);
    }
    return status == PQTRANS_IDLE || database_execute(database, "ROLLBACK", NULL, error);
}

char *bytea_to_string(const char *value)
{
    size_t length = 0;
    unsigned char *bytes = PQunescapeBytea((const unsigned char *)value, &length);
    char *text = g_strndup((const char *)bytes, length);

    PQfreemem(bytes);
    return text;
}

uint64_t lsn_parse(const char *text)
{
    char *slash = NULL;
    const uint64_t high = g_ascii_strtoull(text, &slash, 16);

    return *slash == '/' ? high << 32 | g_ascii_strtoull(slash + 1, NULL, 16) : 0;
}
