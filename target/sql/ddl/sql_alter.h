/* Adds, drops and renames the columns and indexes of a live table on a SQL target. */
#pragma once

#include "target/target.h"

MUST_CHECK bool sql_alter(Target *target, const Pb__Table *table, bool *needs_load, GError **error);
