/* Inserts many rows into one table: by COPY, or by INSERT statements if it has a map. Nothing else may use the
 * connection from start to end. */
#pragma once

#include "proto/value.h"
#include "target/postgres/session/pg_target.h"
#include "target/postgres/write/batch_sql.h"

typedef struct {
    Target *target;
    const PgRelation *relation;
    GString *lines; /* COPY data; or records, for a map */
    Batch *batch;   /* for a map */
    BatchSql *builder;
    uint64_t rows;
} BulkInsert;

typedef enum {
    INTO_ANY_TABLE,
    INTO_NEW_TABLE, /* created in this transaction, so that its rows can be frozen at once */
} InsertMode;

MUST_CHECK bool bulk_insert_start(BulkInsert *insert, Target *target, const PgRelation *relation, InsertMode mode,
                                  GError **error);
/* `row` has the source's columns. */
MUST_CHECK bool bulk_insert_add(BulkInsert *insert, const Value *row, GError **error);
/* Fails unless the target has kept every row. */
bool bulk_insert_end(BulkInsert *insert, GError **error);
/* Frees the connection for a rollback. Does nothing if the insert has not started. */
void bulk_insert_abort(BulkInsert *insert);
void bulk_insert_clear(BulkInsert *insert);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BulkInsert, bulk_insert_clear)
