/* What the checks of one target share. They all run in one read-only transaction. */
#pragma once

#include "postgres/compat/source_summary.h"
#include "target/check/target_check.h"
#include "target/check/target_findings.h"

typedef struct {
    Database *database; /* has the savepoint CHECK_SAVEPOINT */
    const TargetReport *report;
    const char *place;
    GHashTable *table_sources; /* from a table's OID to its source, or "" if it is retired; NULL if unreadable */
    GPtrArray *findings;
    bool has_target_state; /* the schema trailhub exists, is ours, and is readable */
} TargetCheck;

enum {
    CHECK_ANSWER_MS = 10000
};

#define CHECK_SAVEPOINT "trailhub_check"
/* Releases the locks taken so far, and makes the transaction usable again after a failure. */
#define CHECK_RESET_SQL "ROLLBACK TO " CHECK_SAVEPOINT
/* The same, before a statement that may need a table's lock. */
#define CHECK_STEP_SQL CHECK_RESET_SQL "; SET LOCAL lock_timeout = 1; SET LOCAL statement_timeout = 500"

/* Turns `*failure`, of a statement about `what`, into a warning. Fails with it instead if the connection is lost. */
MUST_CHECK bool check_skip_unreadable(const TargetCheck *check, const char *what, GError **failure, GError **error);

/* Checks whether the target would accept a source's tables: those that it has, and those that a spoke would create.
 * Holds a table's lock for at most half a second, and hardly waits for one. Fails only if the connection is lost. */
MUST_CHECK bool check_tables(const TargetCheck *check, const SourceToCheck *incoming, GError **error);
/* A part of that: reports what would stop a load when it prepares types, extensions, generated columns and maps.
 * `relations` has a PgRelation for each of the source's tables that exists. */
MUST_CHECK bool check_types(const TargetCheck *check, const SourceSummary *summary, const GPtrArray *relations,
                            GError **error);
