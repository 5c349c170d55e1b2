/* Parses the messages of pgoutput, protocol version 1. No I/O; results borrow from the message.
 * All fail with ERROR_CORRUPT. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "capture/ddl/column_match.h"
#include "proto/record.h"

typedef enum {
    PGOUTPUT_BEGIN = 'B',
    PGOUTPUT_COMMIT = 'C',
    PGOUTPUT_RELATION = 'R',
    PGOUTPUT_INSERT = 'I',
    PGOUTPUT_UPDATE = 'U',
    PGOUTPUT_DELETE = 'D',
    PGOUTPUT_TRUNCATE = 'T',
    PGOUTPUT_MESSAGE = 'M',
    PGOUTPUT_IGNORED = 0,
} PgoutputKind;

typedef struct {
    PgoutputKind kind;
    uint64_t lsn;       /* begin: where the commit record starts; commit: where it ends; a change: set by the caller */
    int64_t time_us;    /* begin and commit, since 1970 */
    uint32_t xid;       /* begin */
    uint32_t relation;  /* relation, insert, update and delete */
    const char *prefix; /* message */
    Cursor rest;        /* a relation's description, a change's tuples, a truncation's OIDs, or a message's content */
} PgoutputMessage;

MUST_CHECK bool pgoutput_parse(Cursor bytes, PgoutputMessage *message, GError **error);

/* Fills `columns`, an array of LoggedColumn, and sets `*identity` to pg_class.relreplident. */
MUST_CHECK bool pgoutput_read_relation(Cursor description, GArray *columns, char *identity, GError **error);

/* Reads a change's tuples, of `count` columns; the i-th goes to index `order[i]`. Without an old tuple, an update's old
 * values are absent. `*has_whole_old_row` tells whether the old tuple is more than a key. */
MUST_CHECK bool pgoutput_read_change(const PgoutputMessage *message, const uint32_t *order, size_t count,
                                     Change *change, bool *has_whole_old_row, GError **error);

/* PostgreSQL counts microseconds from 2000. */
static inline int64_t pgoutput_time(uint64_t postgres_us)
{
    return (int64_t)(postgres_us + UINT64_C(946684800000000));
}
