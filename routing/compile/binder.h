/* Resolves the columns, types and constants of a parsed rule for one table. Refuses a rule that could not be evaluated
 * exactly as PostgreSQL would. */
#pragma once

#include "routing/compile/constants.h"

/* A column, read as its own type or as text. */
typedef struct {
    uint32_t column;
    const ValueType *type;
} ColumnRead;

/* The result is allocated in the constants' arena, and points to nothing outside it. Every part that does not read the
 * row becomes a constant. A NOT above an AND, an OR or a comparison is moved into it. Appends to `column_reads` each
 * ColumnRead that the result needs. */
const Expression *binder_bind(const Syntax *syntax, const Pb__Table *table, const Constants *constants,
                              GArray *column_reads);
