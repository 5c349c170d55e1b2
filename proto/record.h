/* Change records: the flat bytes inside a trail's blocks. Reading allocates nothing.
 *
 *   record = kind:byte table:varint length:varint body
 *   row    = for each column, a varint (0 NULL, 1 absent, or the text's length plus 2) and the text
 *
 * A transaction runs from its BEGIN to the next, or to the end of a block that is not open. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "proto/plan.pb-c.h"
#include "proto/position.h"
#include "proto/value.h"

typedef enum {
    RECORD_BEGIN = 'B',          /* sequence, commit LSN and time, as varints */
    RECORD_INSERT = 'I',         /* a row */
    RECORD_UPDATE = 'U',         /* the new row, then the old values that differ from it, as a row */
    RECORD_DELETE = 'D',         /* the old row, or just its key */
    RECORD_TRUNCATE = 'T',       /* nothing, or for one partition its bounds */
    RECORD_MARK = 'M',           /* the fields of a Mark, each in eight bytes */
    RECORD_CUT = 'C',            /* a Pb__Cut, alone in its block */
    RECORD_TABLE_CHANGE = 'A',   /* a Pb__Table that applies to the rest of the transaction; then comes a cut */
    RECORD_SEQUENCES = 'Q',      /* a Pb__Sequences */
    RECORD_NEEDS_LOAD = 'L',     /* a text from plan/load_reason.h */
    RECORD_SNAPSHOT_START = 'S', /* a Pb__SnapshotStart */
    RECORD_DEFINITION = 'F',     /* a Pb__TableDefinition; then inserts, and in a rule change also deletes */
    RECORD_TABLE_ABORT = 'X',    /* a text that says why; it replaces a table's records, or cancels those before it */
    RECORD_KEPT_ROWS = 'G',      /* a Pb__KeptRows, after a definition */
    RECORD_BUCKET_SUMS = 'H',    /* a Pb__BucketSums */
    RECORD_SNAPSHOT_END = 'E',   /* a Pb__SnapshotEnd */
} RecordKind;

typedef struct {
    RecordKind kind;
    uint32_t table; /* index into the plan's tables, where the kind has one */
    Cursor body;
    Cursor whole; /* to copy the record as it is */
} Record;

/* Each time is by the clock of the role that sets it. */
typedef struct {
    uint64_t token; /* 0 for a heartbeat, which nobody waits for */
    int64_t captured_us;
    int64_t routed_us; /* 0 before the hub */
} Mark;

/* PostgreSQL allows 1,600 columns. */
enum {
    MAX_COLUMNS = 1600
};

/* The rows of an insert, update or delete. This is large, so allocate one and use it again. */
typedef struct {
    Value new_row[MAX_COLUMNS];
    Value old_row[MAX_COLUMNS];
} Change;

/* All readers fail with ERROR_CORRUPT, and borrow from the bytes that they are given. */
MUST_CHECK bool record_read(Cursor *records, Record *record, GError **error);
/* Sets all but the epoch. */
MUST_CHECK bool record_read_begin(const Record *record, Position *position, GError **error);
/* Fills the absent values of an update's old row from the new row: all with `whole_old_rows`, and otherwise the key. */
MUST_CHECK bool record_read_change(const Record *record, const Pb__Table *table, Change *change, GError **error);
/* A field that the record lacks is 0. */
Mark record_read_mark(const Record *record);
/* The body as a printable string. */
char *record_read_text(const Record *record);
void *record_read_message(const Record *record, const ProtobufCMessageDescriptor *descriptor, GError **error);
/* Also checks each table's key and number of columns. */
Pb__Cut *record_read_cut(const Record *record, GError **error);
/* Replaces the plan's table by the one in the record, and returns that. Frees the old one. */
const Pb__Table *record_apply_table_change(const Record *record, Pb__Plan *plan, GError **error);
/* The table that the record names. `plan` is NULL before the first cut. */
const Pb__Table *record_table(const Record *record, const Pb__Plan *plan, GError **error);
/* "INSERT", "UPDATE", "DELETE" or "TRUNCATE". */
const char *record_verb(RecordKind kind);

void record_write(GString *out, RecordKind kind, uint32_t table, const void *body, size_t length);
void record_write_begin(GString *out, const Position *position);
void record_write_mark(GString *out, const Mark *mark);
void record_write_message(GString *out, RecordKind kind, uint32_t table, const void *message);
/* An insert or a delete. */
void record_write_row(GString *out, RecordKind kind, uint32_t table, const Value *row, size_t columns);
/* Takes the rows as the source sent them, and changes both. It fills the new row's absent values from the old row, and
 * makes the unchanged old values absent. */
void record_write_update(GString *out, uint32_t table, Change *change, size_t columns);

#define UNSENT_HINT "name the columns that it is made from; only a stored one is logged, and only from PostgreSQL 18 on"

/* Whether the key identifies a row. If it does not, all the row's values together do. */
static inline bool table_has_firm_key(const Pb__Table *table)
{
    return table->n_key > 0 && !table->key_is_loose;
}

bool table_has_in_key(const Pb__Table *table, uint32_t column);
/* A row without a record around it. */
void row_read(Cursor *body, Value *row, size_t columns);
void row_write(GString *out, const Value *row, size_t columns);

/* Whether none of its values is absent. */
bool row_is_whole(const Value *row, size_t columns);
/* True for a table without a key. */
bool rows_have_same_key(const Pb__Table *table, const Value *left, const Value *right);
/* Makes every value absent that is not part of the row's identity. */
void row_keep_identity(const Pb__Table *table, Value *row);
