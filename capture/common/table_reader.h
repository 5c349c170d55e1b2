/* Streams the rows of one relation, with their values as the log has them: in the source's encoding. */
#pragma once

#include "postgres/client/copy.h"
#include "proto/plan.pb-c.h"

typedef struct {
    const Pb__Table *table;
    const Pb__Leaf *leaf;
    const uint32_t *columns; /* indexes into the table's; NULL for all */
    size_t column_count;
    double fraction;  /* of the leaf's pages, the same ones each time; 1 for all */
    const char *from; /* a FROM clause to read in place of the leaf, or NULL */
} TableRead;

/* `visit` gets only the columns that were asked for. */
MUST_CHECK bool table_read(Database *database, const TableRead *read, RowVisitor visit, void *context, GError **error);
/* Appends the FROM clause, without its keyword, of a query for those rows. */
void table_append_from(GString *sql, const Pb__Leaf *leaf, double fraction);
