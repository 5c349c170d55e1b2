/* The arguments and results of the calls in target.h. */
#pragma once

#include "base/latch.h"
#include "proto/protocol.pb-c.h"
#include "target/batch.h"
#include "target/state.h"

#include <stdatomic.h>

typedef struct TargetDriver TargetDriver;

/* What all connections for one source's changes share. It must outlive them. */
typedef struct {
    const TargetDriver *driver;
    const void *dsn; /* as the driver has parsed it */
    const char *who; /* for the log, and as the application name */
    const char *spoke;
    const char *source;
    _Atomic Pb__LoadPolicy load_policy; /* any thread may change these three */
    atomic_bool halts_on_ddl;
    atomic_bool stores_empty_as_null;
    GData *driver_data; /* what the driver remembers from one connection to the next */
} TargetOptions;

typedef enum {
    CLOSE_AT_ONCE,  /* a commit that was sent may still take effect afterwards */
    CLOSE_AND_WAIT, /* until the server has ended the session, but only for some seconds */
} CloseMode;

/* There is at most one savepoint at a time. */
typedef enum {
    SAVEPOINT_SET,
    SAVEPOINT_RELEASE,
    SAVEPOINT_ROLL_BACK, /* also releases it, and makes the connection usable again after a failure */
} SavepointAction;

typedef enum {
    DESCRIBE_EXISTING,
    DESCRIBE_OR_CREATABLE, /* also fails if the user may not create a table that is missing */
} DescribeMode;

/* The times of a mark on its way to the target. */
typedef struct {
    int64_t committed_us; /* 0 for no heartbeat */
    Mark mark;
} Heartbeat;

/* The one change that a write is for. All zero if it is for several. */
typedef struct {
    uint64_t sequence; /* of its transaction */
    uint32_t table;    /* the index in the plan */
    bool has_savepoint;
} ChangeId;

/* How an error names a write: "<subject> failed<detail>: ...". Only `subject` must be set. */
typedef struct {
    char *subject;
    char *detail;
    char *hint;
    char *value_hint; /* replaces `hint` if the target refuses the row's own values */
    ChangeId change;
} WriteLabel;

typedef struct {
    const char *sqlstate; /* as PostgreSQL would give it, which `on_error` relies on; valid until the next call */
    ChangeId change;
    bool is_aborted;                /* the transaction can only be rolled back */
    bool may_lack_object;           /* a value may name an object that the target lacks: see object_columns.h */
    bool may_lack_replica_identity; /* add_replica_identities() may help */
    bool needs_replay;              /* the driver has rolled back to run DDL, and the same changes will now succeed */
} TargetFailure;

/* All borrowed until the sink is freed. */
typedef struct {
    const Pb__Table *table;
    const Pb__Table *row_format;     /* the same with its appended columns, as the sink gets the rows */
    Pb__TableDefinition *definition; /* the source's; the driver adapts it to the target */
    TableState state;
    const StoredTableState *stored; /* NULL if there is none */
    const TargetTable *existing;    /* in the state TABLE_UNKNOWN, unless it is missing; otherwise NULL */
    bool lacks_objects;             /* an earlier load failed with `may_lack_object` */
    /* The driver leaves the old rows in the table, unless its columns change. The caller then either repairs them with
     * compare() and finishes the sink without a row, or calls the sink's empty() before it adds rows. */
    bool may_keep_rows;
} LoadRequest;

/* Limits a comparison to some of the target's rows. The driver asks about each row, as scan() gives it, whenever it
 * reads the table. After a repair, the last reading shows the repaired table. */
typedef struct RowSelection RowSelection;
struct RowSelection {
    void (*restart)(RowSelection *selection); /* before each reading */
    bool (*takes)(RowSelection *selection, const Value *row);
    const char *directory; /* for temporary files */
};

typedef struct {
    Pb__TableComparison *result; /* borrowed until the sink is freed */
    unsigned sample_keys;        /* how many keys to list of each kind of difference */
    bool repairs;
    RowSelection *selection; /* NULL for all rows; otherwise the sink gets only the source's rows that it would take */
} CompareRequest;

/* Takes all rows of one table. From the first add() until finish() or abort(), nothing else may use the connection. */
typedef struct RowSink RowSink;
struct RowSink {
    bool (*add)(RowSink *sink, const Value *row, GError **error);
    bool (*finish)(RowSink *sink, GError **error);
    void (*abort)(RowSink *sink); /* roll back afterwards */
    void (*free)(RowSink *sink);
    /* Only for a load with `may_keep_rows`. Deletes the old rows, also after a scan or a comparison has failed. It may
     * undo all that was written since load(). */
    bool (*empty)(RowSink *sink, GError **error);
};

static inline void row_sink_free(RowSink *sink)
{
    sink->free(sink);
}
