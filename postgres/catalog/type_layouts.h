/* The order of the attributes in composite values. Their text has no names, so a type with another order would accept
 * it silently. */
#pragma once

#include "postgres/client/database.h"

/* A table from each OID in `types`, an array of uint32_t, to a text that is equal on any server for the same layout. A
 * type without composite values has no entry. Built-in types need no query. */
GHashTable *type_layouts_read(Database *database, const GArray *types, GError **error);
