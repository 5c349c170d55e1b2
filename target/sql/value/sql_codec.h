/* Converts the values of one source column for one target column, exactly or not at all. No I/O.
 *
 * A value is in *normal form* if two of them are equal just when their kinds and their bytes are. */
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

/* Fails with ERROR_PROBLEM if the target's column could change values without notice. */
SqlCodec *sql_codec_new(const SqlCodecRequest *request, GError **error);
/* NULL is allowed. */
void sql_codec_free(SqlCodec *codec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SqlCodec, sql_codec_free)

/* The result is in normal form, and points into `value` or `scratch`. `value` must not be absent. If the target would
 * change or refuse it, fails with ERROR_CONFLICT and sets `*sqlstate` to a constant. */
MUST_CHECK bool sql_codec_encode(SqlCodec *codec, const Value *value, SqlValue *result, GStringChunk *scratch,
                                 const char **sqlstate, GError **error);
/* Brings a value that `selected` has read into normal form. It can then be sent as `parameter`. A value that encoding
 * never gives, such as a text in SQLite's INTEGER column, stays different from all that it does give. */
void sql_codec_normalize(SqlCodec *codec, SqlValue *value, GStringChunk *scratch);
/* For values in normal form. */
bool sql_codec_equal(const SqlValue *left, const SqlValue *right);
/* Prints a value in normal form as the source would, in its encoding. Returns false if encoding never gives it. */
MUST_CHECK bool sql_codec_decode(SqlCodec *codec, const SqlValue *value, Value *result, GStringChunk *scratch);
