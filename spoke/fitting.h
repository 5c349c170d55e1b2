/* Whether the tables that a target already has would take a source's rows. Read-only. */
#pragma once

#include "base/findings.h"
#include "postgres/database.h"
#include "proto/plan.pb-c.h"

/* What one source would send. */
typedef struct {
    const char *source;
    GPtrArray *tables; /* of Pb__Table */
    const char *lc_monetary;
    const char *money_column; /* one of those that hold money, for people; NULL if none does */
} Offer;

typedef struct {
    Database *database; /* in a transaction, with the savepoint FITTING_SAVEPOINT */
    const ConfigSpoke *spoke;
    const char *place;
    GHashTable *feeders; /* from a table's OID to the source that the ledger has for it, which is "" once it is retired;
                            NULL if the ledger may not be read */
    GPtrArray *findings;
    bool lacks_rights; /* and the findings already say which */
} Fitting;

#define FITTING_SAVEPOINT "fitting"

/* Appends the schemas and the names of the offer's tables to two array parameters. */
void offer_add_names(const Offer *offer, GString *schemas, GString *names);

/* Holds no table's lock for more than half a second, and hardly waits for one. Fails only if the connection does. */
MUST_CHECK bool fitting_check(const Fitting *fitting, const Offer *offer, GError **error);
