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
    rows_free(description->columns);
    rows_free(description->structures);
    rows_free(description->column_enums);
    rows_free(description->leaves);
    rows_free(description->unique_indexes);
    rows_free(description->full_obstacles);
    rows_free(description->column_definitions);
    rows_free(description->index_definitions);
    rows_free(description->sequences);
    rows_free(description->row_security);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Description, description_clear)
