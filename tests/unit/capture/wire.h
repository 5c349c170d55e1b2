/* Builds pgoutput's messages. Each is the caller's to free. */
#pragma once

#include "capture/stream/pgoutput.h"
#include "tests/unit/proto/notation.h"

/* The columns of the sample tables. */
#define COLUMNS "*id,zone,body"

GString *wire_begin(uint64_t lsn);
GString *wire_commit(uint64_t end_lsn);
/* `columns` is like "*id,zone:23,body:25:14": a star for the identity, then a type and a modifier unless it is text. */
GString *wire_relation(uint32_t oid, char identity, const char *columns);
/* `tuples` is tagged rows, like "K1,~,~ N2,n,?". */
GString *wire_change(char kind, uint32_t oid, const char *tuples);
/* The OIDs end with 0. */
GString *wire_truncate(const uint32_t *oids);
GString *wire_message(const char *prefix, uint64_t token);
GString *wire_stream_abort(void);

/* Borrows from `bytes`. */
PgoutputMessage wire_parse(const GString *bytes);
