/* Many rows into one target table, by COPY; or if it has a map, by statements. The connection is its own from start to
 * end. */
#pragma once

#include "proto/value.h"
#include "spoke/ledger.h"
#include "spoke/set_sql.h"

typedef struct {
    Ledger *ledger;
    const Target *target;
    GString *lines; /* for COPY; or else records */
    Batch *batch;   /* for a map */
    SetSql *builder;
    uint64_t rows;
} Inserter;

typedef enum {
    INTO_ANY_TABLE,
    INTO_NEW_TABLE, /* made in this transaction, so that its rows can be frozen at once */
} InsertMode;

MUST_CHECK bool inserter_start(Inserter *inserter, Ledger *ledger, const Target *target, InsertMode mode,
                               GError **error);
/* `row` has the source's columns. */
MUST_CHECK bool inserter_add(Inserter *inserter, const Value *row, GError **error);
/* Fails unless the target has kept every row. */
MUST_CHECK bool inserter_end(Inserter *inserter, GError **error);
void inserter_clear(Inserter *inserter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Inserter, inserter_clear)
