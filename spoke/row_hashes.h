/* A spoke's side of `explain`, for one source: it reads a table, and sends the hub a hash for each row. Each request
 * has its own thread and its own connection to the target, so a spoke answers also while it is stopped or paused. Call
 * these functions on the event loop's thread. */
#pragma once

#include "net/connection.h"
#include "target/target.h"

typedef struct HashScans HashScans;

/* Borrows `options`. */
HashScans *hash_scans_new(TargetOptions *options);
/* Waits for the threads. */
void hash_scans_free(HashScans *scans);

void hash_scans_take(HashScans *scans, Connection *conn, const Pb__HashRequest *request);
/* Call this when the connection to the hub has closed. */
void hash_scans_cancel(HashScans *scans);
