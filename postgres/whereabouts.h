/* Which database a connection has led to, whatever its DSN calls it. */
#pragma once

#include "postgres/database.h"

/* The name of both the slot and the publication. Slots belong to the whole cluster, so it includes the database. */
char *slot_name(Database *database, const char *source, GError **error);

/* Whether this is the database of `source`, which shows once that is prepared. A copy of it has no slot. */
MUST_CHECK bool whereabouts_is_source(Database *database, const char *source, bool *is_source, GError **error);

/* Equal for two connections to one database, unless its server restarts in between. A copy has another, though it
 * keeps the system identifier. */
char *whereabouts_read(Database *database, GError **error);
