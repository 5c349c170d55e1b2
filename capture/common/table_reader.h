/* Streams the rows of one relation, with their values as the log has them: in the source's encoding. */
#pragma once

#include "postgres/client/copy.h"
#include "proto/plan.pb-c.h"

typedef struct {
    const Pb__Table *table;
    const Pb__Leaf *leaf;
    const uint32_t *columns; /* indexes into the table's; NULL for all */
    size_t column_count;
    double fraction; /* of its pages, the same ones each time; 1 for all */
} TableRead;

/* Visits the values of the columns that were asked for. */
MUST_CHECK bool table_read(Database *database, const TableRead *read, RowVisitor visit, void *context, GError **error);
/* The same for all the rows of `from`, which is what follows FROM in a query, in place of a leaf's. */
MUST_CHECK bool table_read_from(Database *database, const TableRead *read, const char *from, RowVisitor visit,
                                void *context, GError **error);
/* Appends what follows FROM in a query for those rows. */
void table_append_from(GString *sql, const Pb__Leaf *leaf, double fraction);
