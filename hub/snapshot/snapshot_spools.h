/* A spool is a temporary trail with one spoke's part of a snapshot. The hub keeps it until the spoke no longer needs
 * it, also while the spoke is away, if there is room. */
#pragma once

#include "hub/snapshot/row_server.h"

/* One spoke's spools from one source. */
typedef struct {
    TaskPool *pool;            /* removes their files */
    GArray *waiting;           /* the spools that the spoke may still read */
    uint64_t snapshot;         /* the last that had rows for the spoke */
    uint64_t sequence;         /* of that snapshot's cut */
    size_t index;              /* of the spoke in that cut's plan */
    uint64_t rows;             /* that it has for the spoke, once all are routed */
    bool is_pending;           /* the spoke has not passed that cut, and is connected or has a spool to come back to */
    bool is_present;           /* at the last review */
    int64_t expected_until_ms; /* a spoke that has just left counts as present until then */
} SpokeSpools;

SpokeSpools *spools_new(TaskPool *pool);
/* Discards the spools that are left. */
void spools_free(SpokeSpools *spools);

/* Takes over `server`, which has the rows that are kept for the spoke, or is NULL. */
void spools_add(SpokeSpools *spools, const Pb__Cut *cut, uint64_t sequence, Trail *rows, RowServer *server);
/* A new reference to the spool or the answer with that name, or NULL. */
Trail *spools_find(const SpokeSpools *spools, uint64_t name);
/* The same, but the caller takes it over, and the spoke cannot get it. */
Trail *spools_take(SpokeSpools *spools, uint64_t name);
/* NULL if none of that snapshot's rows are kept. */
RowServer *spools_row_server(const SpokeSpools *spools, uint64_t snapshot);
void spools_discard(SpokeSpools *spools, uint64_t snapshot);

typedef struct {
    uint64_t passed; /* the sequence that the spoke has reached */
    bool is_connected;
    Consumer consumer;
    uint64_t most_kept_bytes; /* for a spoke that is away */
} SpoolReader;

/* Discards the spools that the spoke will not read. */
void spools_review(SpokeSpools *spools, const SpoolReader *reader);
