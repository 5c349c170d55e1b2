/* Finds out which of a leaf's columns a row in the log has. No I/O.
 *
 * pgoutput lists the columns that the leaf had at the change, in the order of their numbers, but without the numbers.
 * The catalog has the numbers, but is ahead of the log. In between, a column may have had any name, and any type that
 * is stored alike. So the two lists are matched by position, and a match counts only if there is no other. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A column as pgoutput describes it. */
typedef struct {
    const char *name;
    uint32_t type_oid;
    int32_t typmod;
    bool is_identity;
} LoggedColumn;

typedef enum {
    COLUMN_OLD,    /* every row has it */
    COLUMN_NEW,    /* a row that lacks it also lacks all later columns */
    COLUMN_UNUSED, /* it is dropped, or only a child has it; any row may lack it */
} ColumnAge;

/* A column as the catalog has it now. */
typedef struct {
    uint32_t attnum; /* in the leaf's table; 0 if that has no such column, or if it is not known */
    ColumnAge age;
    const char *name; /* NULL unless it cannot have had another */
    int type_length;  /* pg_type.typlen, which only a rewrite can change */
} LeafColumn;

/* `leaf` has LeafColumns and `logged` has LoggedColumns. `type_lengths` has the typlen of each logged column, or 0 if
 * its type is gone. Sets an element of `attnums` for each logged column: 0 for an unused one that cannot be told from
 * another. Returns false if the lists match in no way, or in several. */
bool column_match(const GArray *leaf, const GArray *logged, const int *type_lengths, uint32_t *attnums);
