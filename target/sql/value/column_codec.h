/* The state of a SqlCodec, for the files that convert each family of types. */
#pragma once

#include "base/encoding.h"
#include "target/sql/value/codec_types.h"
#include "target/sql/value/source_type.h"

/* Why a column cannot hold a value. */
typedef enum {
    REFUSAL_NONE,
    REFUSAL_NULL,
    REFUSAL_MALFORMED,
    REFUSAL_NOT_FINITE,
    REFUSAL_RANGE,
    REFUSAL_FRACTION,
    REFUSAL_DIGITS,
    REFUSAL_DATE,
    REFUSAL_SECONDS,
    REFUSAL_LONG,
    REFUSAL_SHORT,
    REFUSAL_SPACES,
    REFUSAL_EMPTY,
    REFUSAL_ENCODING,
    REFUSAL_CHARACTER,
    REFUSAL_NUMBER_TEXT,
    REFUSAL_LABEL,
} ValueRefusal;

typedef struct ColumnCodec ColumnCodec;

/* None of these sees a NULL. A boolean's text is 0 or 1, and a timestamp's has no zone. */
typedef struct {
    /* Sets the limits, and what SqlCodec says about them. Returns false if the column cannot take the source's type. */
    bool (*set_up)(ColumnCodec *codec, const SqlCodecRequest *request);
    ValueRefusal (*encode)(ColumnCodec *codec, const Value *value, SqlValue *result, GStringChunk *scratch);
    void (*normalize)(ColumnCodec *codec, SqlValue *value, GStringChunk *scratch); /* NULL if it has nothing to do */
    /* Sets `text` to what the source would print. The caller checks that it encodes to `value`. */
    bool (*decode)(ColumnCodec *codec, const SqlValue *value, GString *text);
} CodecFamily;

extern const CodecFamily INTEGER_CODEC;
extern const CodecFamily DECIMAL_CODEC;
extern const CodecFamily FLOAT_CODEC;
extern const CodecFamily TIME_CODEC;
extern const CodecFamily TEXT_CODEC;
extern const CodecFamily BYTES_CODEC;

struct ColumnCodec {
    SqlCodec base;
    const CodecFamily *family;
    const TypeDialect *types;
    const SqlTypeRule *rule;
    SqlStorage storage; /* the rule's, or what one that takes several kinds of value does with the source's */
    SourceType source;
    const char *encoding; /* the source's */
    char *name;           /* this and the next are for messages */
    char *declared;
    bool not_null;
    bool allows_empty_as_null;
    GString *buffer;  /* for the family */
    GString *decoded; /* for sql_codec_decode() */

    /* Numbers and times. */
    int64_t min;
    int64_t max;
    int max_magnitude; /* digits before the point */
    int min_magnitude;
    int max_scale;
    int max_digits;

    /* Texts and bytes. A limit is INT64_MAX if there is none. */
    int64_t max_characters;
    int64_t max_bytes;
    const SqlCharsetRule *charset;
    Encoding *repertoire;      /* for a charset with `single_byte` */
    Encoding *source_encoding; /* opened for the first text that is not ASCII */
    GPtrArray *labels;
};

void codec_append_hex(GString *text, const SqlValue *value);

/* A copy in `scratch`, which the caller may change. */
static inline char *scratch_copy(GStringChunk *scratch, const char *text, size_t length)
{
    return g_string_chunk_insert_len(scratch, text, (gssize)length);
}

static inline SqlValue sql_text_of(const char *text, size_t length)
{
    return (SqlValue){SQL_VALUE_TEXT, (uint32_t)length, .bytes = text};
}
