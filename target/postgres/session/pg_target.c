#include "target/postgres/session/pg_target.h"

#include "base/clock.h"
#include "proto/message.h"
#include "target/postgres/session/apply_settings.sql.h"
#include "target/postgres/session/table_owners.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAY_BE_SUPERUSER_SQL "SELECT FROM pg_roles WHERE rolsuper AND pg_has_role(session_user, oid, 'MEMBER')"

enum {
    CLOSE_TIMEOUT_MS = 10000
};

Target *pg_open(TargetOptions *options, Latch *latch, GError **error)
{
    g_autoptr(Database) database = database_connect(options->dsn, CONNECT_TARGET, options->who, latch, error);
    bool is_superuser = false;

    if (database == NULL || !database_pin(database, APPLY_SETTINGS_SQL, error) ||
        !result_has_rows(database_query(database, MAY_BE_SUPERUSER_SQL, NULL, error), &is_superuser)) {
        return NULL;
    }
    PgTarget *pg = g_new(PgTarget, 1);
    *pg = (PgTarget){
        .base = {.driver = options->driver, .options = options, .source = options->source, .who = options->who},
        .pipeline = pipeline_new(database),
        .checked_owners = is_superuser ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) : NULL,
        .labels_to_check = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .conversions = g_ptr_array_new_with_free_func(g_free),
        .source_dependencies = g_ptr_array_new_with_free_func(message_free)};
    pg->database = g_steal_pointer(&database);
    return &pg->base;
}

/* Closing a connection does not stop a COMMIT that is on its way. It is over once the server has closed its end. */
static void wait_for_server_to_close(int socket)
{
    const int64_t deadline_ms = clock_ms() + CLOSE_TIMEOUT_MS;
    struct pollfd server = {socket, POLLIN, 0};
    char ignored[4096];

    shutdown(socket, SHUT_WR);
    while (clock_ms() < deadline_ms &&
           (poll(&server, 1, (int)clock_until(deadline_ms)) <= 0 || read(socket, ignored, sizeof ignored) > 0)) {
    }
    close(socket);
}

void pg_close(Target *target, CloseMode mode)
{
    PgTarget *pg = pg_target(target);
    const int socket = mode == CLOSE_AND_WAIT ? fcntl(PQsocket(pg->database->connection), F_DUPFD_CLOEXEC, 0) : -1;

    pipeline_free(pg->pipeline);
    database_close(pg->database);
    g_clear_pointer(&pg->checked_owners, g_hash_table_unref);
    g_ptr_array_unref(pg->source_dependencies);
    g_hash_table_unref(pg->labels_to_check);
    g_ptr_array_unref(pg->conversions);
    g_free(pg);
    if (socket >= 0) {
        wait_for_server_to_close(socket);
    }
}

Database *pg_wait(Target *target, GError **error)
{
    return pipeline_drain(pg_target(target)->pipeline, error);
}

PGresult *pg_query(Target *target, const char *sql, const char *const *parameters, GError **error)
{
    Database *database = pg_wait(target, error);

    return database != NULL ? database_query(database, sql, parameters, error) : NULL;
}

bool pg_execute(Target *target, const char *sql, const char *const *parameters, GError **error)
{
    g_autoptr(PGresult) result = pg_query(target, sql, parameters, error);
    return result != NULL;
}

bool pg_begin(Target *target, GError **error)
{
    PgTarget *pg = pg_target(target);
    /* The source's rows are sure to satisfy a deferrable key only at a commit. A replica never checks such keys. */
    const bool defers = !target->in_transaction && pg->database->replica_role == NOT_REPLICA;

    if (!target->in_transaction && pg->checked_owners != NULL) {
        g_hash_table_remove_all(pg->checked_owners);
    }
    target->in_transaction = true;
    return pipeline_begin(pg->pipeline, error) &&
           (!defers || pipeline_execute(pg->pipeline, "SET CONSTRAINTS ALL DEFERRED", NULL, error));
}

bool pg_send(Target *target, const Statement *statement, GError **error)
{
    return pg_begin(target, error) && pipeline_send(pg_target(target)->pipeline, statement, error);
}

bool pg_write(Target *target, const char *sql, const char *const *parameters, GError **error)
{
    return pg_begin(target, error) && pipeline_execute(pg_target(target)->pipeline, sql, parameters, error);
}

bool pg_begin_writing(Target *target, const GPtrArray *tables, GError **error)
{
    PgTarget *pg = pg_target(target);
    g_autoptr(GPtrArray) unchecked = g_ptr_array_new();

    if (!pg_begin(target, error)) {
        return false;
    }
    for (guint i = 0; pg->checked_owners != NULL && i < tables->len; i++) {
        if (g_hash_table_add(pg->checked_owners, g_strdup(((const Pb__Table *)tables->pdata[i])->label))) {
            g_ptr_array_add(unchecked, tables->pdata[i]);
        }
    }
    return unchecked->len == 0 || table_owners_send_check(pg->pipeline, unchecked, error);
}

bool pg_check_owner(Target *target, const Pb__Table *table, GError **error)
{
    return pg_target(target)->checked_owners == NULL ||
           (pg_wait(target, error) != NULL &&
            table_owners_check_named(pg_database(target), table->schema, table->name, error));
}
