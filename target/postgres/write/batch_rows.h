/* Turns the effects of one statement into a subquery and its parameters. Each parameter is an array of text, with an
 * element for each effect. No I/O. */
#pragma once

#include "postgres/client/pipeline.h"
#include "target/postgres/table/relation.h"

/* Keeps its buffers between uses. */
typedef struct BatchRows BatchRows;

BatchRows *batch_rows_new(void);
void batch_rows_free(BatchRows *rows);

/* Borrows the effects, which are of one table. */
void batch_rows_begin(BatchRows *rows, const GPtrArray *effects);

typedef enum {
    FROM_ORIGIN,
    FROM_ROW,
    FROM_ABSENCE, /* not NULL if the update has no value, so that the target's must stay */
    FROM_EXPECTED,
    FROM_UNEXPECTED, /* not NULL if the effect expects no particular value */
    FROM_NUMBER,     /* of the effect, from 1 */
    FROM_NOTHING,    /* always NULL; gives the subquery its rows if it has no other column */
} ValueSource;

/* Adds a value of the target's column `index`, and returns its number: the subquery has it as c<number>. That is text,
 * unless the map computes it. */
guint batch_rows_add(BatchRows *rows, ValueSource source, uint32_t index);
/* The same, but appends an expression for the value, in which the subquery is u. That also works once the subquery has
 * as many columns as PostgreSQL allows. */
void batch_rows_refer(BatchRows *rows, ValueSource source, uint32_t index, GString *sql);
/* Call once, after the last batch_rows_add(). */
const char *batch_rows_subquery(BatchRows *rows);
/* Call last. The statement must hit one row for each effect. It is valid until the next batch_rows_begin(). */
Statement batch_rows_statement(BatchRows *rows, const char *sql);
