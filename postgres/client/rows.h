/* Builds a result from rows that come from no query, such as those in an event of the event trigger. No I/O. */
#pragma once

#include "postgres/client/database.h"

/* It has more columns than any row that the trigger writes. Those that a row lacks are NULL. */
PGresult *rows_new(void);

/* `text` may be NULL. If `row` is the one after the last, this adds it. */
void rows_set_value(PGresult *rows, int row, int column, const char *text);
/* Adds a row with the values in PostgreSQL's text for a record. */
void rows_add_record(PGresult *rows, const char *record);
