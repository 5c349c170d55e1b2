/* A spoke's side of `explain`, for one source: it reads a table, and sends the hub a hash for each row. Each request
 * has its own thread and its own connection to the target, so a spoke answers also while it is stopped or paused. Call
 * these functions on the event loop's thread. */
#pragma once

#include "net/connection.h"
#include "target/target.h"

typedef struct RowHashers RowHashers;

/* Borrows `options`. */
RowHashers *row_hashers_new(TargetOptions *options);
/* Waits for the threads. */
void row_hashers_free(RowHashers *hashers);

void row_hashers_take(RowHashers *hashers, Connection *conn, const Pb__HashRequest *request);
/* Call this when the connection to the hub has closed. */
void row_hashers_cancel(RowHashers *hashers);
