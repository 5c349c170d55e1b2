/* Works out which of a feed's columns go to a table of the copy, with what types, and by which key. No I/O.
 *
 * The *layout* is the table that the target interface is told that the changes are of. A column that the copy stores
 * has the copy's type there. A column that only a map reads has the feed's. */
#pragma once

#include "ingest/copy/oracle_tables.h"
#include "ingest/format/feed_event.h"

enum {
    NOT_IN_FEED = -1
};

typedef struct {
    Pb__Table *table;
    GArray *from;    /* for each of its columns: the index of the feed's column as an int, or NOT_IN_FEED */
    GArray *lacking; /* the indexes of the feed's columns that the copy needs and lacks, as uint32_t */
} Layout;

/* `in_copy` is from oracle_table_read_copy(). If that table is missing, the layout is the table to create. Call
 * layout_clear() even after a failure. */
MUST_CHECK bool layout_build(Layout *layout, Pb__FeedFormat format, const OracleTable *oracle, const FeedTable *feed,
                             const Pb__Table *in_copy, GError **error);
/* Only the names, which is enough to truncate the table. */
void layout_build_bare(Layout *layout, const OracleTable *oracle, const Pb__Table *in_copy);
void layout_clear(Layout *layout);
/* A copy of a layout's table, from when it had that hash. NULL if more has changed than that columns were added. */
Pb__Table *layout_as_it_was(const Pb__Table *table, uint64_t column_hash);

/* A column of the copy for one of the feed's. */
Pb__Column *layout_new_column(const FeedColumn *from);
