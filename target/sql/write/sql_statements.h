/* Builds the text of the statements that write rows. No I/O. */
#pragma once

#include "target/sql/table/sql_table.h"

/* Which values a row's statement takes. Its parameters are those of `assigned`, `carried` and `matched`, in that order.
 * Each of these has the indexes of columns. */
typedef struct {
    const Dialect *dialect;
    const SqlTable *table;
    RecordKind kind;
    GArray *assigned; /* what an insert or update sets */
    GArray *carried;  /* what only sql_statement_upsert() needs; no other statement has parameters for these */
    GArray *matched;  /* what finds the row of an update or delete: the first columns of the table's identity */
    GArray *places;   /* of each of `matched` in the identity */
    bool is_by_key;   /* `matched` is the key, so a second row with these values is an error */
} RowShape;

/* `is_assigned` is for each of the source's columns; NULL means all. Borrows `dialect` and `table`. */
RowShape row_shape_make(const Dialect *dialect, const SqlTable *table, RecordKind kind, const bool *is_assigned,
                        bool is_by_key);
void row_shape_clear(RowShape *shape);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RowShape, row_shape_clear)

static inline size_t row_shape_width(const RowShape *shape)
{
    return shape->assigned->len + shape->carried->len + shape->matched->len;
}

static inline const SqlColumn *row_shape_column(const RowShape *shape, const GArray *indexes, guint i)
{
    return &shape->table->columns[index_at(indexes, i)];
}

/* Whether this value of `matched` is tested by IS NULL, and so is no parameter. */
bool row_shape_omits(const RowShape *shape, const SqlValue *value);

/* The statement for one row. `matched` has its values, of which only the NULLs matter, or is NULL if it has none.
 * Unless a key without NULLs finds the row, the statement takes only one of several. */
char *sql_statement_single(const RowShape *shape, const SqlValue *matched);
/* An INSERT or DELETE of that many rows. */
char *sql_statement_list(const RowShape *shape, size_t count);
/* Updates that many rows by an INSERT. It is right only if all of them exist. */
char *sql_statement_upsert(const RowShape *shape, size_t count);
/* Locks the rows that have one of that many keys. The integers of its result add up to their number. */
char *sql_statement_lock(const RowShape *shape, size_t count);

/* For a row that only its large objects tell from others. The query takes the other values of `matched`, and gives the
 * row's ID and those objects. The second statement takes the values of `assigned`, and then that ID. */
char *sql_statement_candidates(const RowShape *shape, const SqlValue *matched);
char *sql_statement_located(const RowShape *shape);
