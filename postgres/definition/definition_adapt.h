/* Adapts a definition to the types, collations and extensions that another database has. No I/O. */
#pragma once

#include "proto/definition.pb-c.h"

#include <stdbool.h>

static inline bool need_is_type(const Pb__Need *need)
{
    return need->kind != PB__NEED__KIND__COLLATION && need->kind != PB__NEED__KIND__EXTENSION &&
           need->kind != PB__NEED__KIND__ROUTINE;
}

/* Whether a column has that type, or an array of it. */
bool definition_has_type(const Pb__TableDefinition *definition, const char *label);
/* NULL if it has no such column. */
const Pb__ColumnDefinition *definition_find_column(const Pb__TableDefinition *definition, const char *name);
/* The definition's need with the same name as `wanted`, which is from another database; or NULL. */
const Pb__Need *definition_find_same_name(const Pb__TableDefinition *definition, const Pb__Need *wanted);

/* Rewrites the definition for the source's `extension` being in another schema. `qualifier` is that schema, quoted for
 * SQL. */
void definition_move_extension(Pb__TableDefinition *definition, const Pb__Need *extension, const char *qualifier);
/* Does that for each extension that `own` has too. */
void definition_match_extensions(Pb__TableDefinition *definition, const Pb__TableDefinition *own);
/* Removes the collation `label` from the columns and domains that have it. */
void definition_drop_collation(Pb__TableDefinition *definition, const char *label);
