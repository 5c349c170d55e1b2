/* Renames and drops the tables of a SQL target, as the source has. */
#pragma once

#include "target/target.h"

MUST_CHECK bool sql_rename(Target *target, const Pb__Cut *cut, GHashTable *stored, bool *has_changed, GError **error);
