/* What the callers of sql_codec.h share with the files that convert each family of types. */
#pragma once

#include "proto/plan.pb-c.h"
#include "proto/value.h"
#include "target/sql/catalog/sql_catalog.h"

/* The first member of the codec's own state. Not thread-safe. */
typedef struct {
    SqlBinding binding;   /* for a parameter, and for `selected` */
    char *parameter;      /* SQL with one `?`, which gives a value that compares exactly with the column */
    char *selected;       /* SQL that reads the column */
    int64_t index_bytes;  /* what a value may take of TypeDialect.max_key_bytes; -1 if an index takes only a prefix */
    bool is_large_object; /* `=`, ORDER BY and indexes do not work on it */
    bool is_recoded;      /* the database converts a parameter to another character set for it */
    bool is_narrower;     /* than the type that the spoke would have chosen */
    bool merges_values;   /* `=` takes different values for equal, so the column cannot identify a row */
    bool is_reversible;   /* sql_codec_decode() gives back the source's text, but for rare values like -0 */
} SqlCodec;

typedef struct {
    const Dialect *dialect;
    const Pb__Table *table; /* borrowed until the codec is freed */
    uint32_t index;         /* of its column */
    const SqlColumnInfo *column;
    const char *quoted_name;
    bool stores_empty_as_null; /* the spoke allows that, where the database does it */
} SqlCodecRequest;
