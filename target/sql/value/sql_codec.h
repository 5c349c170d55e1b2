/* Converts the values of one source column for one target column, exactly or not at all. No I/O.
 *
 * A value is in *normal form* if two of them are equal just when their kinds and their bytes are. */
#pragma once

#include "target/sql/value/codec_types.h"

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
