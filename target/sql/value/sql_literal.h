/* Values as SQL text, for the DEFAULT of a column that does not exist yet. No I/O. */
#pragma once

#include "proto/plan.pb-c.h"
#include "proto/value.h"
#include "target/sql/dialect/dialect.h"

/* The text after DEFAULT, for the type that sql_types_choose() gives to the column. NULL if that type may not hold the
 * value, or the dialect cannot spell it exactly. */
char *sql_types_literal(const Dialect *dialect, const Pb__Table *table, uint32_t index, const Value *value,
                        bool stores_empty_as_null);
