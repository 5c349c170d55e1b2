/* Gives each table of the catalog its key, and each of its leaves the replica identity that it is to have. */
#pragma once

#include "postgres/catalog/catalog.h"

/* Zeroed, it accepts any replica identity that suffices. */
typedef struct {
    GHashTable *spared;   /* the OIDs of the leaves of `old_rows: hub` that may give up FULL */
    GHashTable *own_full; /* and of those that have it from trailhub */
    bool logs_all;        /* each table that can is to have FULL */
} IdentityPolicy;

/* `tables` are CatalogTables that lack only their identities. For `prepare`, marks the indexes that it has chosen. */
MUST_CHECK bool identity_policy_read(IdentityPolicy *policy, Database *database, const GPtrArray *tables,
                                     const char *publication, CatalogUse use, GError **error);
void identity_policy_clear(IdentityPolicy *policy);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(IdentityPolicy, identity_policy_clear)

/* No I/O. */
void identity_policy_apply(const IdentityPolicy *policy, CatalogTable *table);
