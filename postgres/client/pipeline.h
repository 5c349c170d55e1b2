/* Statements that are sent without waiting for each other, each checked against the rows that it must hit.
 * Unless behind a pooler, they are prepared once, and known again by their text. After a failure, close the connection,
 * or recover. */
#pragma once

#include "postgres/client/database.h"

enum {
    ANY_ROWS = -1
};

typedef struct Pipeline Pipeline;

/* Which change a statement is for; zero if not for a single one. */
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
    int64_t rows;       /* that it must hit, or ANY_ROWS */

    /* For an error: "<subject> matched no row<detail>", "<subject> failed<detail>: ...". Each may be NULL. */
    const char *subject;
    const char *detail;
    const char *hint;       /* or two, on two lines */
    const char *value_hint; /* in its place, if the row's own values are refused */
    StatementTag tag;
} Statement;

/* Borrows the connection. */
Pipeline *pipeline_new(Database *database);
void pipeline_free(Pipeline *pipeline);

/* Begins a transaction if there is none. */
MUST_CHECK bool pipeline_begin(Pipeline *pipeline, GError **error);
/* Copies the statement, and begins a transaction if there is none. It may wait for earlier ones, and then fail for
 * them. */
MUST_CHECK bool pipeline_send(Pipeline *pipeline, const Statement *statement, GError **error);
/* The same for one that may hit any number of rows. `parameters` may be NULL. */
MUST_CHECK bool pipeline_execute(Pipeline *pipeline, const char *sql, const char *const *parameters, GError **error);
/* Waits for all that was sent. A wrong row count is an ERROR_CONFLICT, under MISSING_ROW or TOO_MANY_ROWS. Returns the
 * connection, which is free for any other use until the next statement is sent. */
Database *pipeline_drain(Pipeline *pipeline, GError **error);
/* Frees the connection after a statement has failed, and forgets that. Its transaction may be left aborted. */
bool pipeline_recover(Pipeline *pipeline, GError **error);
/* The tag of the statement that failed; zero if none has. */
StatementTag pipeline_failed_tag(const Pipeline *pipeline);
