/* A connection to PostgreSQL. Its settings are *pinned*: they have fixed values, whatever the server's defaults. One
 * thread. Calls block, unless the latch is cancelled.
 *
 * A lost connection, a deadlock, a lock timeout or a lack of resources fails with ERROR_RETRY. Data that the server
 * refuses fails with ERROR_CONFLICT, and everything else with ERROR_PROBLEM. After ERROR_RETRY the connection may be in
 * any state: close it, unless database_failed_with() says what happened.
 *
 * Behind a pooler, each transaction may get a different session, which other clients use too. There, the settings are
 * made for each transaction, and a statement outside a transaction gets one of its own. So code that may run on a
 * target must begin transactions with database_begin() or a pipeline, run COPY only inside one, and leave nothing in
 * the session. */
#pragma once

#include "base/latch.h"
#include "base/sqlstate.h"
#include "postgres/client/dsn.h"

#include <libpq-fe.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

typedef enum {
    CONNECT_SQL,
    CONNECT_REPLICATION,
    CONNECT_TARGET, /* may go through a pooler; sets session_replication_role if the user may */
} ConnectMode;

/* Why session_replication_role is `replica`, if it is. Foreign keys and ordinary triggers do not fire then. */
typedef enum {
    NOT_REPLICA,
    REPLICA_PINNED,
    REPLICA_BY_DEFAULT, /* the default of the user or the database */
} ReplicaRole;

typedef enum {
    READ_ONLY,
    READ_WRITE,
} Access;

typedef struct {
    PGconn *connection;
    int pid; /* of the session, unless it is pooled. PQbackendPID() may be one that a proxy has made up. */
    Latch *latch;
    int64_t deadline_ms; /* if not 0, waiting past it fails with ERROR_RETRY */
    char sqlstate[6];    /* of the last failure */
    ReplicaRole replica_role;
    char *local_settings; /* the statements that each transaction starts with; NULL unless behind a pooler */
    GHashTable *prepared; /* from a statement's text to its name */
    unsigned preparations;
} Database;

/* `who` is the application name. If the server is up but refuses the connection, this fails with ERROR_PROBLEM. */
Database *database_connect(const Dsn *dsn, ConnectMode mode, const char *who, Latch *latch, GError **error);
/* Cancels a statement that is still running, and rolls back. */
void database_close(Database *database);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_close)

static inline bool database_is_pooled(const Database *database)
{
    return database->local_settings != NULL;
}

/* Call it between transactions. Pins all the settings or none. `settings` is a query for names and values; a NULL value
 * means the default. */
MUST_CHECK bool database_pin(Database *database, const char *settings, GError **error);
/* Begins a transaction, which a COMMIT or ROLLBACK statement ends. */
MUST_CHECK bool database_begin(Database *database, Access access, GError **error);

/* A statement's parameters, as text. None can be NULL. */
#define PARAMETERS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Without parameters, `sql` may be several statements; the result is the last one's. */
PGresult *database_query(Database *database, const char *sql, const char *const *parameters, GError **error);
MUST_CHECK bool database_execute(Database *database, const char *sql, const char *const *parameters, GError **error);
/* For a single statement that runs often, and takes longer to plan than to run. It is prepared once, except behind a
 * pooler. */
PGresult *database_query_prepared(Database *database, const char *sql, const char *const *parameters, GError **error);

/* Whether a server of that version can publish stored generated columns. */
static inline bool version_sends_generated(int64_t version)
{
    return version >= 180000;
}

static inline bool database_sends_generated(const Database *database)
{
    return version_sends_generated(PQserverVersion(database->connection));
}

/* Whether the server has GRANT SET ON PARAMETER. */
static inline bool database_grants_settings(const Database *database)
{
    return PQserverVersion(database->connection) >= 150000;
}

static inline const char *database_encoding(const Database *database)
{
    return PQparameterStatus(database->connection, "server_encoding");
}

bool database_failed_with(const Database *database, const char *sqlstate);
/* If the last failure was a missing privilege, adds the hint "GRANT <what> TO <the user>". Returns false. */
bool database_hint_grant(const Database *database, const char *what, GError **error);

/* Call it between statements. Fails if the server has closed the connection. Sends nothing, and does not wait. */
MUST_CHECK bool database_check_idle(Database *database, GError **error);

/* --- For pipelines and COPY */

/* Sends the request to prepare a statement that is not yet in `prepared`, and adds it there. Returns its name, or NULL
 * if the connection has failed. */
const char *database_send_prepare(Database *database, const char *sql);
/* Sends all that libpq has buffered. It also reads meanwhile, so that neither side can block the other. */
MUST_CHECK bool database_flush(Database *database, GError **error);
/* Waits for input, or the latch, and reads what has come. */
MUST_CHECK bool database_receive(Database *database, GError **error);
/* PQgetResult(), whatever its status. */
MUST_CHECK bool database_next_result(Database *database, PGresult **result, GError **error);
/* Frees `*data`, and sets it to the next CopyData message if a whole one has come. `*length` is 0 if none has, and
 * negative once the COPY has ended. Never waits. */
MUST_CHECK bool database_poll_copy(Database *database, char **data, int *length, GError **error);
/* Reads the results of what was sent, and returns the last. */
PGresult *database_finish(Database *database, GError **error);
/* The first line of libpq's last error. */
char *connection_message(const PGconn *connection);
/* Sets the error from a failed result, or from the connection if that is NULL. */
bool database_fail(Database *database, const PGresult *result, GError **error);

/* Rolls back after a statement has failed. If the connection is no longer usable, this fails with `*failure`, which it
 * takes over. */
MUST_CHECK bool database_recover(Database *database, GError **failure, GError **error);

static inline bool result_bool(const PGresult *result, int row, int column)
{
    return PQgetvalue(result, row, column)[0] == 't';
}

static inline int64_t result_integer(const PGresult *result, int row, int column)
{
    return g_ascii_strtoll(PQgetvalue(result, row, column), NULL, 10);
}

static inline char *result_copy(const PGresult *result, int row, int column)
{
    return g_strdup(PQgetvalue(result, row, column));
}

/* The entry of a hash table whose keys are OIDs, for the OID in that place. */
static inline void *result_look_up(GHashTable *by_oid, const PGresult *result, int row, int column)
{
    return g_hash_table_lookup(by_oid, GUINT_TO_POINTER((uint32_t)result_integer(result, row, column)));
}

/* For a query that only asks whether a row exists. Frees `result`, and fails if that is NULL. */
MUST_CHECK static inline bool result_has_rows(PGresult *result, bool *has_rows)
{
    g_autoptr(PGresult) owned = result;

    *has_rows = PQntuples(owned) > 0;
    return owned != NULL;
}

/* Decodes a bytea that has no NUL byte. */
char *bytea_to_string(const char *value);

static inline char *result_bytes(const PGresult *result, int row, int column)
{
    return bytea_to_string(PQgetvalue(result, row, column));
}

/* 0 if the text does not begin with an LSN. */
uint64_t lsn_parse(const char *text);

static inline uint64_t result_lsn(const PGresult *result, int row, int column)
{
    return lsn_parse(PQgetvalue(result, row, column));
}
