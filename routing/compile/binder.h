/* Gives a parsed rule its meaning for one table, or refuses what could not be evaluated as PostgreSQL would. */
#pragma once

#include "routing/compile/constants.h"

/* A column, read as its own type or as the text that it arrives in. */
typedef struct {
    uint32_t column;
    const ValueType *type;
} ColumnRead;

/* The result lives in the constants' pool and points to nothing else. Whatever does not read the row is a constant,
 * and a NOT that the rule puts above an AND, an OR or a comparison is moved into it. Appends to `readings` each Reading
 * that the result needs. */
const Expression *binder_bind(const Syntax *syntax, const Pb__Table *table, const Constants *constants,
                              GArray *column_reads);
