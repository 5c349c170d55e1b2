/* Chooses the key of each table, and the replica identity of each of its leaves. */
#pragma once

#include "postgres/catalog/catalog_table.h"

typedef enum {
    CATALOG_FOR_CAPTURE, /* accepts any replica identity that logs enough */
    CATALOG_FOR_PREPARE, /* replaces an identity that it chose earlier, if the table now has a better key */
} CatalogUse;

/* A zeroed policy accepts any replica identity that logs enough. */
typedef struct {
    GHashTable *spared;   /* the OIDs of the leaves that may give up FULL, because of `old_rows: hub` */
    GHashTable *own_full; /* the OIDs of the leaves that trailhub has set to FULL */
    bool logs_all;        /* every table gets FULL, if it can have it */
} IdentityPolicy;

/* `tables` are CatalogTables without their identities. For `prepare`, also marks the indexes that an earlier `prepare`
 * chose. */
MUST_CHECK bool identity_policy_read(IdentityPolicy *policy, Database *database, const GPtrArray *tables,
                                     const char *publication, CatalogUse use, GError **error);
void identity_policy_clear(IdentityPolicy *policy);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(IdentityPolicy, identity_policy_clear)

/* No I/O. */
void identity_policy_apply(const IdentityPolicy *policy, CatalogTable *table);
