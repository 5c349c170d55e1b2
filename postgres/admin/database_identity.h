/* Identifies the database that a connection leads to, whatever its DSN calls it. */
#pragma once

#include "postgres/client/database.h"

/* The name of both the slot and the publication. It includes the database's OID, because slots belong to the whole
 * cluster. */
char *slot_name(Database *database, const char *source, GError **error);

/* Whether this database is prepared as a source of that name. A copy of a source has no slot. */
MUST_CHECK bool database_identity_has_slot(Database *database, const char *source, bool *has_slot, GError **error);
/* Identifies a source's database by its server's system identifier and its slot. Both survive a failover. */
uint64_t database_identity_hash(const char *system, const char *slot);
/* Whether this is the database with that hash, and still has its slot. */
MUST_CHECK bool database_identity_is_source(Database *database, const char *source, uint64_t hash, bool *is_source,
                                            GError **error);

/* A text that is equal for two connections to the same database, unless the server restarts in between. It differs for
 * a copy of the database, even one with the same system identifier. */
char *database_identity_read(Database *database, GError **error);
