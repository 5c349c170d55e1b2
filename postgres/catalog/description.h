/* What the catalog says about tables: the rows of the query in the .sql file of each name. Capture fills it by running
 * those queries, or from an event for which the event trigger has run them. A part that was not read is NULL. */
#pragma once

#include "postgres/client/database.h"

typedef struct {
    PGresult *columns;
    PGresult *structures;
    PGresult *column_enums;
    PGresult *leaves;
    PGresult *unique_indexes; /* of the tables and their leaves */
    PGresult *full_obstacles; /* of their leaves */
    bool sends_generated;     /* the server logs stored generated columns */

    /* For the definition of a single table. */
    PGresult *column_definitions;
    PGresult *index_definitions;
    PGresult *sequences;
    PGresult *row_security;
} Description;

static inline void description_clear(Description *description)
{
    PQclear(description->columns);
    PQclear(description->structures);
    PQclear(description->column_enums);
    PQclear(description->leaves);
    PQclear(description->unique_indexes);
    PQclear(description->full_obstacles);
    PQclear(description->column_definitions);
    PQclear(description->index_definitions);
    PQclear(description->sequences);
    PQclear(description->row_security);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Description, description_clear)
