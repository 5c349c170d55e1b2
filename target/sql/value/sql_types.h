/* The types that a source's columns get in a table that a spoke creates. No I/O. */
#pragma once

#include "proto/plan.pb-c.h"
#include "target/sql/dialect/dialect.h"

#include <glib.h>

/* One for each of the table's columns, with its character set and collation, but without NOT NULL. The key's columns
 * get types that fit into one index together, and all of them fit into one row. */
GStrv sql_types_choose(const Dialect *dialect, const Pb__Table *table);
