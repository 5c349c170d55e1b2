/* Chooses what finds a table's rows, and the replica identity that logs it. No I/O; results borrow their inputs. */
#pragma once

#include "base/error.h"
#include "proto/plan.pb-c.h"

/* A unique index that counts: it is valid, checked at once, and has neither a predicate nor an expression. */
typedef struct {
    char *name;         /* as SQL spells it */
    GPtrArray *columns; /* names, in the index's order */
    bool is_primary;
    bool is_replica_identity; /* by USING INDEX */
    bool is_ours;             /* and that by an earlier `prepare`, so that it need not be respected */
    bool is_not_null;
} UniqueIndex;

typedef enum {
    ROW_IDENTITY_DECLARED,
    ROW_IDENTITY_PRIMARY_KEY,
    ROW_IDENTITY_UNIQUE_INDEX,
    ROW_IDENTITY_NULLABLE_INDEX, /* finds candidates; all columns decide where one of its own is NULL */
    ROW_IDENTITY_ALL_COLUMNS,
} RowIdentityKind;

typedef struct {
    RowIdentityKind kind;
    const UniqueIndex *index; /* the chosen one, or one that enforces a declared key; else NULL */
    char *const *columns;     /* names; none for all columns */
    size_t column_count;
} RowIdentity;

/* Chooses among `indexes`, the table's UniqueIndexes in order of name, and sets its key, key_is_loose and
 * whole_old_rows; with `old_rows_on_hub`, the hub is to have the old rows. A declared key with a column that rows do
 * not carry is an ERROR_CONFIG, and leaves the table keyless.
 */
MUST_CHECK bool row_identity_choose(Pb__Table *table, const Pb__TableSpec *spec, const GPtrArray *indexes,
                                    bool old_rows_on_hub, RowIdentity *identity, GError **error);

/* A replica identity for one of the relations that hold a table's rows. */
typedef struct {
    const UniqueIndex *index; /* whose columns are logged; NULL for FULL */
    bool is_in_place;
} ReplicaIdentity;

/* One that can be a replica identity, the primary key if there is one; or NULL. */
const UniqueIndex *row_identity_any_index(const GPtrArray *indexes);

/* How a relation stands to REPLICA IDENTITY FULL. */
typedef enum {
    FULL_IS_ALLOWED,
    FULL_IS_REQUIRED,   /* whatever its key */
    FULL_IS_UNWANTED,   /* if the primary key will do */
    FULL_FAILS_UPDATES, /* PostgreSQL would refuse them */
} FullPolicy;

/* `present` is the relation's pg_class.relreplident, and `indexes` are its own. One that suffices is left alone, unless
 * `full` says otherwise. USING INDEX is the last resort: it makes the owner's DROP NOT NULL fail, and the updates
 * during a DROP INDEX CONCURRENTLY. */
ReplicaIdentity row_identity_choose_replica_identity(const Pb__Table *table, const RowIdentity *identity, char present,
                                                     const GPtrArray *indexes, FullPolicy full);
/* What follows REPLICA IDENTITY in ALTER TABLE. */
char *replica_identity_clause(const ReplicaIdentity *logging);
