/* The table states of a SQL target, as a spoke reads and sets them.
 *
 * These databases have no lasting ID for a table. So read_tables() notices a table that the site has dropped, but not
 * one that it has emptied, or replaced by another of that name. */
#pragma once

#include "target/state.h"

extern const TableStateDriver SQL_TABLE_STATES;
