/* A source's sequences, as its spokes are to have them. */
#pragma once

#include "postgres/client/rows.h"
#include "proto/plan.pb-c.h"

/* Those of `count` tables, but for their withheld and mapped columns, and those that `spec` lists, unless that is NULL.
 * Without their values. Takes no locks. */
Pb__Sequences *sequences_find(Database *database, Pb__Table *const *tables, size_t count, const Pb__Spec *spec,
                              GError **error);
/* The same from what sequences.sql gives. No I/O. */
Pb__Sequences *sequences_from(const Rows *rows, Pb__Table *const *tables, size_t count);

enum {
    SEQUENCES_AT_ONCE = 100 /* each takes a lock */
};

/* Sets the values of those that are readable, by their labels. Each statement, of up to SEQUENCES_AT_ONCE, is preceded
 * by `prelude`. */
MUST_CHECK bool sequences_read_values(Database *database, Pb__Sequence *const *sequences, size_t count,
                                      const char *prelude, GError **error);

/* The statements that let the user of that connection read it, without the last semicolon. */
char *sequence_grants(const Pb__Sequence *sequence, const Database *database);

/* As they follow its name in CREATE SEQUENCE, but for its type. */
char *sequence_options(const Pb__Sequence *sequence);
