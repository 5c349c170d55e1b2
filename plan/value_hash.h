/* A hash of some of a row's values, by which `explain` looks for the row on the spokes. No I/O. */
#pragma once

#include "proto/plan.pb-c.h"
#include "proto/value.h"

/* `values` has one for each of `columns`, which are indexes into the table's columns. */
uint64_t value_hash(const Pb__Table *table, const GArray *columns, const Value *values, uint64_t seed);
