/* Text in aligned columns, for a terminal. No I/O. */
#pragma once

#include <glib.h>

typedef struct Grid Grid;

/* `alignments` has an 'l' or an 'r' for each column. */
Grid *grid_new(const char *alignments);
void grid_free(Grid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grid, grid_free)

/* Adds the next cell, row by row. Formats through text_printable(). */
void grid_add(Grid *grid, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The next cells, up to a NULL. */
void grid_add_texts(Grid *grid, ...) G_GNUC_NULL_TERMINATED;
/* A very long cell pushes its own row out of line, and does not widen the others. */
void grid_append_to(const Grid *grid, GString *text);
