/* How composite values are laid out. Their text names no attribute, so another layout would read it without complaint.
 */
#pragma once

#include "postgres/client/database.h"

/* From each OID in `types`, an array of uint32_t, to a text that is the same on any server for the same layout. A type
 * that holds no composite value has no entry, and built-in types cost no query. */
GHashTable *type_layouts_read(Database *database, const GArray *types, GError **error);
