/* Adapts a definition to the needs that another database has. No I/O. */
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
/* The definition's need that has the name of another database's `wanted`, or NULL. */
const Pb__Need *definition_find_same_name(const Pb__TableDefinition *definition, const Pb__Need *wanted);

/* Has the definition name the members of the source's `extension` in the schema that SQL spells as `qualifier`. */
void definition_move_extension(Pb__TableDefinition *definition, const Pb__Need *extension, const char *qualifier);
/* Has `definition` name the members of extensions in the schemas where `own` has those. */
void definition_match_extensions(Pb__TableDefinition *definition, const Pb__TableDefinition *own);
/* Has the columns and domains that name the collation `label` do without it. */
void definition_drop_collation(Pb__TableDefinition *definition, const char *label);
