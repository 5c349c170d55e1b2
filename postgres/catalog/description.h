/* What the catalog says about tables: the rows of the query in the .sql file of each name. Capture fills it by running
 * those queries, or from an event for which the event trigger has run them. A part that was not read is NULL. */
#pragma once

#include "postgres/client/rows.h"

typedef struct {
    Rows *columns;
    Rows *structures;
    Rows *column_enums;
    Rows *leaves;
    Rows *unique_indexes; /* of the tables and their leaves */
    Rows *full_obstacles; /* of their leaves */
    bool sends_generated; /* the server logs stored generated columns */

    /* For the definition of a single table. */
    Rows *column_definitions;
    Rows *index_definitions;
    Rows *sequences;
    Rows *row_security;
} Description;

static inline void description_clear(Description *description)
{
    Rows *const parts[] = {description->columns,
                           description->structures,
                           description->column_enums,
                           description->leaves,
                           description->unique_indexes,
                           description->full_obstacles,
                           description->column_definitions,
                           description->index_definitions,
                           description->sequences,
                           description->row_security};

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        rows_free(parts[i]);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Description, description_clear)
