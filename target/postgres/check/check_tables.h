/* Whether a target would take a source's tables: those that it has, and those that a spoke would create. Read-only. */
#pragma once

#include "postgres/compat/source_summary.h"

/* What one source would send. */
typedef struct {
    const char *source;
    const char *whereabouts; /* of its database */
    const SourceSummary *summary;
    const char *lc_monetary;
    const char *money_column; /* one of those that hold money, for people; NULL if none does */
} SourceToCheck;

typedef struct {
    Database *database; /* in a transaction, with the savepoint CHECK_SAVEPOINT */
    const ConfigSpoke *spoke;
    const char *place;
    GHashTable *table_sources; /* from a table's OID to the source that the ledger has for it, which is "" once it is
                            retired; NULL if the ledger may not be read */
    GPtrArray *findings;
    bool has_target_state; /* that is ours, and may be read */
} TargetCheck;

#define CHECK_SAVEPOINT "fitting"
/* Before a statement that may need a lock. Gives up those of the last, and mends the transaction if that failed. */
#define CHECK_STEP_SQL "ROLLBACK TO " CHECK_SAVEPOINT "; SET LOCAL lock_timeout = 1; SET LOCAL statement_timeout = 500"
/* Before one that reads only the catalog, but much of it. */
#define CHECK_RESET_SQL "ROLLBACK TO " CHECK_SAVEPOINT

/* Holds no table's lock for more than half a second, and hardly waits for one. Fails only if the connection does. */
MUST_CHECK bool check_tables(const TargetCheck *check, const SourceToCheck *incoming, GError **error);

/* Takes over `*failure`, of a statement about `what`, and reports that as unread. Fails if the connection is lost. */
MUST_CHECK bool check_skip_unreadable(const TargetCheck *check, const char *what, GError **failure, GError **error);
