/* The types that a source's columns get in a table that a spoke creates. No I/O. */
#pragma once

#include "proto/plan.pb-c.h"
#include "target/sql/catalog/sql_catalog.h"
#include "target/sql/value/source_type.h"

#include <glib.h>

enum {
    FIXED_INDEX_BYTES = 32 /* no number, date or time takes more of an index entry */
};

/* One for each of the table's columns, with its character set and collation, but without NOT NULL. The key's columns
 * get types that fit into one index together, and all of them fit into one row. */
GStrv sql_types_choose(const Dialect *dialect, const Pb__Table *table);
/* What the catalog will say about a column of one of those types, but for its character set and collation, which are
 * empty. The result borrows `type` and `*name`, which the caller frees. */
SqlColumnInfo sql_types_describe(char *type, char **name);

/* The size that a text or binary column gets if it is in the table's key and would take more; or UNLIMITED. */
int64_t sql_types_key_column_bytes(const TypeDialect *types, const Pb__Table *table, const SourceType *source);

typedef struct {
    int precision; /* UNLIMITED for `any_decimal` */
    int scale;
} DecimalSize;

DecimalSize sql_types_decimal_size(const TypeDialect *types, const SourceType *source);
