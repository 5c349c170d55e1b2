/* Sends statements without waiting for each result, and checks how many rows each affects. Each distinct text is
 * prepared once, except behind a pooler. After a failure, close the connection or call pipeline_recover(). */
#pragma once

#include "postgres/client/database.h"

enum {
    ANY_ROWS = -1
};

typedef struct Pipeline Pipeline;

/* The change that a statement applies; zeroed if it applies several. */
typedef struct {
    uint64_t sequence;
    uint32_t table;
    bool is_guarded; /* by a savepoint */
} StatementTag;

typedef struct {
    const char *sql;
    int parameter_count;
    const char *const *values;
    const int *lengths; /* NULL if the values are text; else they are all binary */
    int64_t rows;       /* that it must affect, or ANY_ROWS */

    /* For an error: "<subject> matched no row<detail>", "<subject> failed<detail>: ...". Each may be NULL. */
    const char *subject;
    const char *detail;
    const char *hint;       /* one hint, or two on separate lines */
    const char *value_hint; /* replaces `hint` if the row's values are refused */
    StatementTag tag;
} Statement;

/* Borrows the connection. */
Pipeline *pipeline_new(Database *database);
void pipeline_free(Pipeline *pipeline);

/* Begins a transaction if there is none. */
MUST_CHECK bool pipeline_begin(Pipeline *pipeline, GError **error);
/* Copies the statement, and begins a transaction if there is none. It may wait for earlier statements, and report their
 * failure. */
MUST_CHECK bool pipeline_send(Pipeline *pipeline, const Statement *statement, GError **error);
/* The same for a statement that may affect any number of rows. `parameters` may be NULL. */
MUST_CHECK bool pipeline_execute(Pipeline *pipeline, const char *sql, const char *const *parameters, GError **error);
/* Waits for all results. A wrong row count is an ERROR_CONFLICT, with the SQLSTATE MISSING_ROW or TOO_MANY_ROWS.
 * Returns the connection, which can be used directly until the next statement is sent. */
Database *pipeline_drain(Pipeline *pipeline, GError **error);
/* Makes the connection usable again after a statement has failed. Its transaction may be left aborted. */
bool pipeline_recover(Pipeline *pipeline, GError **error);
/* The tag of the statement that failed; zero if none has. */
StatementTag pipeline_failed_tag(const Pipeline *pipeline);
