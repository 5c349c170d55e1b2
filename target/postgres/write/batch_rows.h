/* The effects of one statement as a subquery, and its parameters: arrays of text, with an element for each effect. No
 * I/O. */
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
    FROM_ABSENCE, /* not NULL where the value is to be kept */
    FROM_NOTHING, /* only to have a row for each effect */
} ValueSource;

/* Adds a value of the target's column `index`, and returns its number: the subquery has it as c<number>. That is text,
 * unless the map computes it. */
guint batch_rows_add(BatchRows *rows, ValueSource source, uint32_t index);
/* Once, after all are added. */
const char *batch_rows_subquery(BatchRows *rows);
/* After that: a statement that must hit a row for each effect. It lives until the next beginning. */
Statement batch_rows_statement(BatchRows *rows, const char *sql);
