/* Which database a connection has led to, whatever its DSN calls it. */
#pragma once

#include "postgres/client/database.h"

/* The name of both the slot and the publication. Slots belong to the whole cluster, so it includes the database. */
char *slot_name(Database *database, const char *source, GError **error);

/* Whether this database is prepared as a source of that name. A copy of it has no slot. */
MUST_CHECK bool database_identity_has_slot(Database *database, const char *source, bool *has_slot, GError **error);
/* Names a source's database, by its server's system identifier and its slot. A failover keeps both. */
uint64_t database_identity_hash(const char *system, const char *slot);
/* Whether this is the very database that has that hash, and still has its slot. */
MUST_CHECK bool database_identity_is_source(Database *database, const char *source, uint64_t hash, bool *is_source,
                                            GError **error);

/* Equal for two connections to one database, unless its server restarts in between. A copy has another, though it
 * keeps the system identifier. */
char *database_identity_read(Database *database, GError **error);
