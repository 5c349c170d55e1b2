/* Reads the tables that a configuration names from the source's catalog. Takes no locks. */
#pragma once

#include "postgres/catalog/replica_identity.h"

/* The source's event trigger, for one publication. */
typedef struct {
    uint32_t key_oid; /* of trailhub.ddl_key; 0 unless the trigger is installed */
    bool has_entries; /* it covers the configuration's entries */
    bool may_miss;    /* no superuser owns it, so a managed service may skip it for its own users */
    bool is_ours;     /* it has no owner, or this user has the owner's privileges */
    bool may_install;
    bool is_wanted; /* it is or can be installed, and the configuration allows it */
} EventTriggerState;

/* Leaves `may_install` and `is_wanted` false. */
MUST_CHECK bool catalog_read_event_trigger(Database *database, const char *publication, EventTriggerState *trigger,
                                           GError **error);
/* Also sets those two, by trying. Call it outside a transaction. */
MUST_CHECK bool catalog_try_event_trigger(Database *database, const Pb__Spec *spec, const char *publication,
                                          EventTriggerState *trigger, GError **error);

/* An array of CatalogTables, sorted by name, including the skipped ones. They borrow from `spec`. Everything is read in
 * one snapshot, which is that of the connection's transaction if it is in one. For CATALOG_FOR_PREPARE, it must not be.
 */
GPtrArray *catalog_read(Database *database, const Pb__Spec *spec, const char *publication, CatalogUse use,
                        GError **error);
/* Reads a table of a plan again, without the parts for its definition. Leaves out the leaves that the plan lacks. */
MUST_CHECK bool catalog_read_description(Database *database, const Pb__Table *table, const char *publication,
                                         Description *description, GError **error);
/* Builds one table from a description. Takes over `bare`, which has its OID, names and encoding. Does not set the
 * columns' layouts. No I/O. */
CatalogTable *catalog_table_from(Pb__Table *bare, const Pb__TableSpec *spec, const Description *description);
