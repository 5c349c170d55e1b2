/* A connection to a PostgreSQL target, and how to run statements on it. Every Target here is a PgTarget. */
#pragma once

#include "postgres/client/pipeline.h"
#include "target/target.h"

#define STATE_PRIVILEGES "SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA trailhub"

/* In place of a change's sequence in a StatementTag, for the statements of a commit. */
#define POSITION_TAG UINT64_MAX
#define RULES_TAG (UINT64_MAX - 1)

/* An SQL condition on trailhub.tables. Its array parameter lists labels, and is empty for all tables. */
#define HAS_LABEL_IN(parameter) "(cardinality(" parameter "::text[]) = 0 OR label = ANY (" parameter "))"

typedef struct {
    Target base;
    Database *database;
    Pipeline *pipeline;
    GHashTable *checked_owners;     /* labels, in this transaction; NULL unless the user is a superuser */
    GPtrArray *source_dependencies; /* of Pb__Dependency, from the last new cut */
    bool drift_check_is_due;        /* for all tables, at the next commit */
    GHashTable *labels_to_check;    /* for drift at the next commit, if not all are due */
    GHashTable *were_live;          /* source OIDs, for restore_guard.h; NULL on a worker's connection */
    GHashTable *emptied;            /* those of them that were truncated, and not copied since */
    struct BatchSql *batch_sql;     /* NULL before the first batch */
    struct TypeCache *type_cache;   /* NULL outside a load */
    GPtrArray *conversions;         /* from object_names_to_text(), for the end of the load */
} PgTarget;

static inline PgTarget *pg_target(Target *target)
{
    return (PgTarget *)target;
}

/* To run a statement on it, get it from pg_wait() instead. */
static inline Database *pg_database(const Target *target)
{
    return ((const PgTarget *)target)->database;
}

Target *pg_open(TargetOptions *options, Latch *latch, GError **error);
void pg_close(Target *target, CloseMode mode);

/* Waits for all statements that were sent. Returns the connection, which is free until the next one is sent. */
Database *pg_wait(Target *target, GError **error);
/* These wait for the statement, and begin no transaction. */
PGresult *pg_query(Target *target, const char *sql, const char *const *parameters, GError **error);
MUST_CHECK bool pg_execute(Target *target, const char *sql, const char *const *parameters, GError **error);

/* These begin a transaction if none is open, and do not wait. */
MUST_CHECK bool pg_begin(Target *target, GError **error);
MUST_CHECK bool pg_send(Target *target, const Statement *statement, GError **error);
MUST_CHECK bool pg_write(Target *target, const char *sql, const char *const *parameters, GError **error);
/* Must precede the transaction's first write to each of `tables` (Pb__Table). It makes that write fail if a superuser's
 * session would run the code of an ordinary owner. The write's lock keeps the owner from changing afterwards. */
MUST_CHECK bool pg_begin_writing(Target *target, const GPtrArray *tables, GError **error);
/* The same check for a table that is about to be altered or emptied. It waits. */
MUST_CHECK bool pg_check_owner(Target *target, const Pb__Table *table, GError **error);
