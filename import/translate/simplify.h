/* Brings a formula into a plain form, which reads only the source's columns. */
#pragma once

#include "import/parse/selection.h"

enum {
    FORMULA_MAX_SIZE = 100000
};

/* A CHOICE has pairs of a condition and a value, and then the value for all other cases. */
#define CHOICE "CHOICE"

/* The columns that a row has after some TABLE and MAP statements. */
typedef struct {
    GPtrArray *listed;   /* the source's columns that it keeps; NULL for all but `excluded` */
    GPtrArray *excluded; /* also with `listed` */
    GPtrArray *computed; /* of PrmAssignment, with simplified formulas */
} RowColumns;

/* NULL if the row has no such column. */
const Formula *row_column(Arena *arena, const RowColumns *row, const char *name);

/* Turns @IF, @CASE and @EVAL into CHOICE, and computes what has only whole numbers. Fails for a function that trailhub
 * does not know, or a column that the row does not have. */
const Formula *formula_simplify(Arena *arena, const Formula *formula, const RowColumns *row, GError **error);
