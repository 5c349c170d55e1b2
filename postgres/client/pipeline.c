#include "postgres/client/pipeline.h"

enum {
    MAX_PENDING = 1000,
    MAX_PENDING_BYTES = 4 << 20,
    MAX_PREPARED = 2000
};

typedef struct {
    int64_t rows;
    char *subject;
    char *detail;
    char *hint;
    char *value_hint;
    StatementTag tag;
    char *prepares; /* the text that it prepares, until the server has confirmed that */
} PendingStatement;

struct Pipeline {
    Database *database;
    GArray *pending;
    size_t pending_bytes;
    GArray *binary_formats;
    StatementTag failed_tag;
    bool has_failed;
};

static void pending_clear(void *data)
{
    PendingStatement *pending = data;

    g_free(pending->subject);
    g_free(pending->detail);
    g_free(pending->hint);
    g_free(pending->value_hint);
    g_free(pending->prepares);
}

Pipeline *pipeline_new(Database *database)
{
    Pipeline *pipeline = g_new0(Pipeline, 1);

    pipeline->database = database;
    pipeline->pending = g_array_new(FALSE, FALSE, sizeof(PendingStatement));
    pipeline->binary_formats = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_set_clear_func(pipeline->pending, pending_clear);
    return pipeline;
}

void pipeline_free(Pipeline *pipeline)
{
    g_array_unref(pipeline->pending);
    g_array_unref(pipeline->binary_formats);
    g_free(pipeline);
}

StatementTag pipeline_failed_tag(const Pipeline *pipeline)
{
    return pipeline->failed_tag;
}

static bool check_rows(Database *database, const PendingStatement *pending, PGresult *result, GError **error)
{
    const int64_t hit = g_ascii_strtoll(PQcmdTuples(result), NULL, 10);

    if (pending->rows == ANY_ROWS || hit == pending->rows) {
        return true;
    }
    g_strlcpy(database->sqlstate, sqlstate_fail_row_count(hit, pending->rows, pending->subject, pending->detail, error),
              sizeof database->sqlstate);
    return false;
}

static bool take_result(Pipeline *pipeline, const PendingStatement *pending, GError **error)
{
    g_autoptr(PGresult) result = NULL;
    g_autoptr(PGresult) end = NULL;

    if (!database_next_result(pipeline->database, &result, error)) {
        return false;
    }
    if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK) {
        database_fail(pipeline->database, result, error);
        return sqlstate_label_failure(pending->subject, pending->detail, error);
    }
    return check_rows(pipeline->database, pending, result, error) &&
           database_next_result(pipeline->database, &end, error);
}

Database *pipeline_drain(Pipeline *pipeline, GError **error)
{
    Database *database = pipeline->database;
    g_autoptr(PGresult) sync = NULL;

    if (pipeline->pending->len == 0) {
        return database;
    }
    if ((PQpipelineSync(database->connection) != 1 && !database_fail(database, NULL, error)) ||
        !database_flush(database, error)) {
        return NULL;
    }
    for (guint i = 0; i < pipeline->pending->len; i++) {
        PendingStatement *pending = &g_array_index(pipeline->pending, PendingStatement, i);
        if (!take_result(pipeline, pending, error)) {
            pipeline->has_failed = true;
            pipeline->failed_tag = pending->tag;
            sqlstate_add_hints(database->sqlstate, pending->hint, pending->value_hint, error);
            return NULL;
        }
        g_clear_pointer(&pending->prepares, g_free);
    }
    g_array_set_size(pipeline->pending, 0);
    pipeline->pending_bytes = 0;
    return database_next_result(database, &sync, error) &&
                   (PQexitPipelineMode(database->connection) == 1 || database_fail(database, sync, error))
               ? database
               : NULL;
}

bool pipeline_recover(Pipeline *pipeline, GError **error)
{
    Database *database = pipeline->database;

    if (!pipeline->has_failed) {
        return true;
    }
    for (guint i = 0; i < pipeline->pending->len; i++) {
        const char *unconfirmed = g_array_index(pipeline->pending, PendingStatement, i).prepares;
        if (unconfirmed != NULL) {
            g_hash_table_remove(database->prepared, unconfirmed);
        }
    }
    g_array_set_size(pipeline->pending, 0);
    pipeline->pending_bytes = 0;
    pipeline->failed_tag = (StatementTag){0};
    pipeline->has_failed = false;
    for (bool is_synced = false; !is_synced;) {
        g_autoptr(PGresult) result = NULL;
        if (!database_next_result(database, &result, error)) {
            return false;
        }
        if (PQstatus(database->connection) != CONNECTION_OK) {
            return database_fail(database, NULL, error);
        }
        is_synced = PQresultStatus(result) == PGRES_PIPELINE_SYNC;
    }
    return PQexitPipelineMode(database->connection) == 1 || database_fail(database, NULL, error);
}

static void expect_result(Pipeline *pipeline, const Statement *statement, int64_t rows)
{
    const PendingStatement pending = {rows,
                                      g_strdup(statement->subject != NULL ? statement->subject : "a statement"),
                                      g_strdup(statement->detail != NULL ? statement->detail : ""),
                                      g_strdup(statement->hint),
                                      g_strdup(statement->value_hint),
                                      statement->tag,
                                      NULL};

    g_array_append_val(pipeline->pending, pending);
}

static bool make_room(Pipeline *pipeline, GError **error)
{
    const bool has_too_many_prepared = g_hash_table_size(pipeline->database->prepared) >= MAX_PREPARED;

    if ((has_too_many_prepared || pipeline->pending->len >= MAX_PENDING ||
         pipeline->pending_bytes >= MAX_PENDING_BYTES) &&
        pipeline_drain(pipeline, error) == NULL) {
        return false;
    }
    if (has_too_many_prepared) {
        g_hash_table_remove_all(pipeline->database->prepared);
        return database_execute(pipeline->database, "DEALLOCATE ALL", NULL, error);
    }
    return true;
}

/* NULL if the connection has failed. */
static const char *prepare(Pipeline *pipeline, const Statement *statement)
{
    const char *name = g_hash_table_lookup(pipeline->database->prepared, statement->sql);

    if (name != NULL) {
        return name;
    }
    expect_result(pipeline, statement, ANY_ROWS);
    g_array_index(pipeline->pending, PendingStatement, pipeline->pending->len - 1).prepares = g_strdup(statement->sql);
    return database_send_prepare(pipeline->database, statement->sql);
}

static const int *binary_formats(Pipeline *pipeline, const Statement *statement)
{
    const int binary = 1;

    for (int i = 0; i < statement->parameter_count; i++) {
        pipeline->pending_bytes += (size_t)statement->lengths[i];
    }
    while (pipeline->binary_formats->len < (guint)statement->parameter_count) {
        g_array_append_val(pipeline->binary_formats, binary);
    }
    return (const int *)(void *)pipeline->binary_formats->data;
}

static bool send_statement(Pipeline *pipeline, const Statement *statement, GError **error)
{
    PGconn *connection = pipeline->database->connection;
    const int *formats = statement->lengths != NULL ? binary_formats(pipeline, statement) : NULL;
    bool sent = PQenterPipelineMode(connection) == 1;

    if (database_is_pooled(pipeline->database)) {
        sent = sent && PQsendQueryParams(connection, statement->sql, statement->parameter_count, NULL,
                                         statement->values, statement->lengths, formats, 0) == 1;
    } else {
        const char *name = sent ? prepare(pipeline, statement) : NULL;
        sent = name != NULL && PQsendQueryPrepared(connection, name, statement->parameter_count, statement->values,
                                                   statement->lengths, formats, 0) == 1;
    }
    expect_result(pipeline, statement, statement->rows);
    return sent || database_fail(pipeline->database, NULL, error);
}

bool pipeline_begin(Pipeline *pipeline, GError **error)
{
    if (PQtransactionStatus(pipeline->database->connection) != PQTRANS_IDLE) {
        return true;
    }
    return database_is_pooled(pipeline->database)
               ? database_begin(pipeline->database, READ_WRITE, error)
               : send_statement(pipeline, &(Statement){.sql = "BEGIN", .rows = ANY_ROWS}, error);
}

bool pipeline_send(Pipeline *pipeline, const Statement *statement, GError **error)
{
    return make_room(pipeline, error) && pipeline_begin(pipeline, error) && send_statement(pipeline, statement, error);
}

bool pipeline_execute(Pipeline *pipeline, const char *sql, const char *const *parameters, GError **error)
{
    const Statement statement = {
        .sql = sql,
        .parameter_count = parameters != NULL ? (int)g_strv_length((char **)parameters) : 0,
        .values = parameters,
        .rows = ANY_ROWS,
    };

    return pipeline_send(pipeline, &statement, error);
}
