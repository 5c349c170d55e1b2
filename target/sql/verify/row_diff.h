/* Finds the rows in which two sets differ. It keeps them in a temporary file that has no name, so memory does not grow
 * with their number. Values must be in normal form. */
#pragma once

#include "base/error.h"
#include "target/sql/client/sql_value.h"

typedef struct SqlRowDiff SqlRowDiff;

typedef enum {
    ROWS_HELD,   /* by the target */
    ROWS_WANTED, /* the source's */
} RowSide;

typedef enum {
    DIFFERENCE_MISSING,
    DIFFERENCE_EXTRA,
    DIFFERENCE_CHANGED,
} DifferenceKind;

/* The arrays have indexes of columns, and are borrowed. */
typedef struct {
    size_t width;
    const GArray *compared;
    const GArray *identity;
    guint key_count; /* the key is the start of `identity`; without one, a changed row is a missing and an extra row */
    bool keeps_wanted_rows; /* whole; of all other rows, only the identity is kept */
} RowDiffShape;

/* A row that is lacking is NULL. The others have `width` values, and last until it returns. */
typedef bool (*DifferenceVisitor)(void *context, const SqlValue *held, const SqlValue *wanted, GError **error);

SqlRowDiff *row_diff_new(const RowDiffShape *shape, GError **error);
/* NULL is allowed. */
void row_diff_free(SqlRowDiff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SqlRowDiff, row_diff_free)

MUST_CHECK bool row_diff_add(SqlRowDiff *diff, RowSide side, const SqlValue *row, GError **error);
/* Adds a wanted row that differs from every held one, whatever its values are. */
MUST_CHECK bool row_diff_add_unequal(SqlRowDiff *diff, const SqlValue *row, GError **error);
MUST_CHECK bool row_diff_forget_held(SqlRowDiff *diff, GError **error);
/* Compares the rows that have been added, and counts the differences. */
MUST_CHECK bool row_diff_compare(SqlRowDiff *diff, uint64_t *count, GError **error);
/* Visits the differences that the last comparison has found. */
MUST_CHECK bool row_diff_visit(SqlRowDiff *diff, DifferenceKind kind, DifferenceVisitor visit, void *context,
                               GError **error);
