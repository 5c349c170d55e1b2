/* Recognises *object columns*: those of regclass, regtype and the like, whose values name objects of the database. A
 * target can read such a value only if it has that object. No I/O. */
#pragma once

#include "proto/plan.pb-c.h"

#include <stdbool.h>

/* `type` is as SQL spells it, and may be an array. */
bool type_names_objects(const char *type);
/* Also true if the values are inside a composite type. */
bool column_names_objects(const Pb__Column *column);
bool table_names_objects(const Pb__Table *table);
/* Whether its values may name what a load creates: tables, types or schemas. */
bool table_names_loaded_objects(const Pb__Table *table);
