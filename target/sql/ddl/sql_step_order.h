/* Orders the drops and renames of tables, or of one table's columns, so that each new name is free in time. No I/O. */
#pragma once

#include "proto/sql_layout.pb-c.h"
#include "target/sql/session/sql_target.h"

/* Copies its texts. `column` and `new_name` may be NULL. */
Pb__SqlDdlStep *sql_step_new(Pb__SqlDdlStep__Action action, const char *subject, const char *table, const char *column,
                             const char *new_name);

/* All three hold Pb__SqlDdlStep. Adds copies of the drops and renames to `steps`, with the renames to spare names that
 * they need. */
void sql_steps_order(const SqlTarget *target, const GPtrArray *drops, const GPtrArray *renames, GPtrArray *steps);
