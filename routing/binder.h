/* Gives a parsed rule its meaning for one table, or refuses what could not be evaluated as PostgreSQL would. */
#pragma once

#include "routing/constants.h"

/* The result lives in the constants' pool and points to nothing else. Whatever does not read the row is a constant,
 * and no NOT stands above an AND, an OR or a comparison. Sets `column_types[i]` for each column i that is read. */
const Expression *binder_bind(const Syntax *syntax, const Pb__Table *table, const Constants *constants,
                              const ValueType **column_types);
