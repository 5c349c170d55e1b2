/* Applies COLS, COLSEXCEPT and COLMAP, and turns the result into `columns`, `exclude` and `map`. */
#pragma once

#include "import/translate/translate.h"

typedef struct {
    const char *column;
    const char *sql;
} ImportedColumn;

/* The keys of an entry that say what the target's table looks like. */
typedef struct {
    PrmName target;
    GPtrArray *columns;  /* or NULL */
    GPtrArray *excluded; /* or NULL */
    GPtrArray *map;      /* of ImportedColumn */
    const char *summary; /* equal for equal layouts; the table's own name is "*" in it */
} TableLayout;

/* These set `*place` if the problem is in one column of a COLMAP. */
MUST_CHECK bool row_columns_apply(Arena *arena, RowColumns *row, const PrmSelection *selection, PrmPlace *place,
                                  GError **error);
/* Fills in all but the target. */
MUST_CHECK bool layout_describe(Arena *arena, const RowColumns *row, const PrmName *source, TableLayout *layout,
                                PrmPlace *place, GError **error);
/* For a row that an Extract or a pump has mapped. Fails if the map reads a value that GoldenGate keeps from the site.
 */
MUST_CHECK bool layout_check_withheld(Importer *importer, Arena *arena, const RowColumns *row, PrmPlace *place,
                                      GError **error);

/* Notes where the site's table is not quite as GoldenGate made it. */
void layout_note_differences(Importer *importer, Arena *arena, const RowColumns *row, PrmPlace place);
