/* Reads the source's sequences that the spokes need. */
#pragma once

#include "postgres/client/rows.h"
#include "proto/plan.pb-c.h"

/* The sequences of `count` tables, except those of excluded and mapped columns, and the sequences that `spec` lists.
 * `spec` may be NULL. Does not read their values, and takes no locks. */
Pb__Sequences *sequences_find(Database *database, Pb__Table *const *tables, size_t count, const Pb__Spec *spec,
                              GError **error);
/* The same from the rows of sequences.sql. No I/O. */
Pb__Sequences *sequences_from(const Rows *rows, Pb__Table *const *tables, size_t count);

enum {
    SEQUENCES_AT_ONCE = 100 /* each takes a lock */
};

/* Reads the values of the readable sequences, up to SEQUENCES_AT_ONCE in one query. `prelude` is run before each
 * query. */
MUST_CHECK bool sequences_read_values(Database *database, Pb__Sequence *const *sequences, size_t count,
                                      const char *prelude, GError **error);

/* The statements that let the connection's user read the sequence, without the last semicolon. */
char *sequence_grants(const Pb__Sequence *sequence, const Database *database);

/* The options for CREATE SEQUENCE, except its type. */
char *sequence_options(const Pb__Sequence *sequence);
