/* A rule has no arithmetic. This moves the constants of a comparison to its right side, and computes them there. */
#pragma once

#include "import/parse/formula.h"

typedef struct {
    const Formula *left;
    const char *symbol;
    const Formula *right;
} FormulaComparison;

/* The same comparison with its sides swapped. */
FormulaComparison comparison_mirror(FormulaComparison comparison);
/* Makes `n * 2 + 1 > 6` into `n > 2.5`, and `a - b > 0` into `a > b`. The result is the same for every number that
 * Oracle can store. Returns false, and changes nothing, if there is nothing to move or the numbers are too large. */
bool comparison_solve(Arena *arena, FormulaComparison *comparison);
