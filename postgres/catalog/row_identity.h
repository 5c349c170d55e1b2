/* Chooses the columns that identify a table's rows, and a replica identity that logs them. No I/O. Results borrow from
 * the arguments. */
#pragma once

#include "base/error.h"
#include "proto/plan.pb-c.h"

/* A usable unique index: it is valid, not deferrable, and has neither a predicate nor an expression. */
typedef struct {
    char *name;         /* as SQL spells it */
    GPtrArray *columns; /* names, in the index's order */
    bool is_primary;
    bool is_replica_identity; /* by USING INDEX */
    bool is_ours;             /* an earlier `prepare` has made it that, so it may be replaced */
    bool is_not_null;
} UniqueIndex;

typedef enum {
    ROW_IDENTITY_DECLARED,
    ROW_IDENTITY_PRIMARY_KEY,
    ROW_IDENTITY_UNIQUE_INDEX,
    ROW_IDENTITY_NULLABLE_INDEX, /* where one of its columns is NULL, all columns identify the row */
    ROW_IDENTITY_ALL_COLUMNS,
} RowIdentityKind;

typedef struct {
    RowIdentityKind kind;
    const UniqueIndex *index; /* the chosen one, or one that enforces a declared key; else NULL */
    char *const *columns;     /* names; none for all columns */
    size_t column_count;
} RowIdentity;

/* Chooses among `indexes`, which are the table's UniqueIndexes sorted by name. Sets the table's key, key_is_loose and
 * whole_old_rows. With `spares_log`, the hub keeps the old rows. If a declared key has a column that rows do not carry,
 * this fails with ERROR_CONFIG and leaves the table without a key. */
MUST_CHECK bool row_identity_choose(Pb__Table *table, const Pb__TableSpec *spec, const GPtrArray *indexes,
                                    bool old_rows_on_hub, RowIdentity *identity, GError **error);

/* The replica identity of one leaf. */
typedef struct {
    const UniqueIndex *index; /* whose columns are logged; NULL for FULL */
    bool is_in_place;
} ReplicaIdentity;

/* An index that can be a replica identity, preferably the primary key; or NULL. */
const UniqueIndex *row_identity_any_index(const GPtrArray *indexes);

/* Whether a relation can or must have REPLICA IDENTITY FULL. */
typedef enum {
    FULL_IS_ALLOWED,
    FULL_IS_REQUIRED,   /* whatever its key */
    FULL_IS_UNWANTED,   /* if the primary key is enough */
    FULL_FAILS_UPDATES, /* PostgreSQL would refuse its updates under FULL */
} FullPolicy;

/* `present` is the relation's pg_class.relreplident, and `indexes` are its own. An identity that logs enough is kept,
 * unless `full` says otherwise. USING INDEX is the last resort, because it makes DROP NOT NULL fail, and also updates
 * during a DROP INDEX CONCURRENTLY. */
ReplicaIdentity row_identity_choose_replica_identity(const Pb__Table *table, const RowIdentity *identity, char present,
                                                     const GPtrArray *indexes, FullPolicy full);
/* What comes after REPLICA IDENTITY in ALTER TABLE. */
char *replica_identity_clause(const ReplicaIdentity *wanted_identity);
