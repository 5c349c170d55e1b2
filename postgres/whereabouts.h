/* Which database a connection has led to, whatever its DSN calls it. */
#pragma once

#include "postgres/database.h"
#include "proto/plan.pb-c.h"

/* The name of both the slot and the publication. Slots belong to the whole cluster, so it includes the database. */
char *slot_name(Database *database, const char *source, GError **error);

/* Whether this database is prepared as a source of that name. A copy of it has no slot. */
MUST_CHECK bool whereabouts_has_slot(Database *database, const char *source, bool *has_slot, GError **error);
/* Whether it is the very one that a trail of `source` is read from. */
MUST_CHECK bool whereabouts_is_origin(Database *database, const char *source, const Pb__Origin *origin, bool *is_origin,
                                      GError **error);

/* Equal for two connections to one database, unless its server restarts in between. A copy has another, though it
 * keeps the system identifier. */
char *whereabouts_read(Database *database, GError **error);
