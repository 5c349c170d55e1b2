/* Texts and bytes. Any type but `bytea` can be stored as its text. */
#include "base/decimal_text.h"
#include "proto/record.h"
#include "target/sql/value/column_codec.h"
#include "target/sql/value/sql_types.h"

enum {
    LAST_CHARACTER = 0x10FFFF,
    LAST_UTF16_UNIT = 0xFFFF,
    MAX_SOURCE_BYTES = 1 << 30
};

static void set_lengths(ColumnCodec *codec, const SqlColumnInfo *column)
{
    const SqlLengthRule rule = codec->rule->length;
    const bool counts_characters = rule != LENGTH_UNLIMITED && codec->storage != STORES_BYTES;
    const bool is_long = codec->rule->is_long;

    codec->max_characters = counts_characters && column->max_characters >= 0 ? column->max_characters : INT64_MAX;
    codec->max_bytes = rule == LENGTH_DECLARED && column->max_bytes >= 0 ? column->max_bytes : INT64_MAX;
    if (codec->storage == STORES_BYTES) {
        codec->base.binding = is_long ? BIND_LONG_BYTES : BIND_BYTES;
    } else {
        codec->base.binding = is_long ? BIND_LONG_TEXT : BIND_TEXT;
    }
    if (codec->types->max_key_bytes > 0 && (is_long || column->max_bytes >= 0)) {
        codec->base.index_bytes = is_long ? UNLIMITED : column->max_bytes;
    }
    codec->base.is_reversible = true;
}

/* Whether it holds less than the source's type, and than the spoke would have given to a column of the key. */
static bool is_shorter(const ColumnCodec *codec, const SqlCodecRequest *request, int64_t character_bytes)
{
    const SourceType *source = &codec->source;
    int64_t characters = source->max_characters != UNLIMITED ? source->max_characters : MAX_SOURCE_BYTES;
    int64_t bytes = MIN(characters * character_bytes, MAX_SOURCE_BYTES);

    if (codec->types->max_key_bytes > 0 && table_has_in_key(request->table, request->index)) {
        const int64_t key_bytes = sql_types_key_column_bytes(codec->types, request->table, source);
        characters = MIN(characters, key_bytes / CHARACTER_BYTES);
        bytes = MIN(bytes, key_bytes);
    }
    return codec->max_characters < characters || codec->max_bytes < bytes;
}

/* A column that drops or adds spaces leaves a value of char(n) equal to what it was. */
static bool ignores_spaces(const ColumnCodec *codec)
{
    return codec->source.is_padded &&
           (codec->rule->padding == PADDING_STRIPPED || codec->rule->padding == PADDING_SPACES);
}

static bool merges_values(const ColumnCodec *codec, const SqlColumnInfo *column)
{
    if (codec->source.is_plain || codec->storage != STORES_TEXT) {
        return false;
    }
    const SqlEquality comparison = type_dialect_comparison(codec->types, column->collation);
    const bool keeps_spaces = codec->rule->padding == PADDING_NONE && !codec->source.is_padded;
    return comparison == COMPARES_LOOSELY || (comparison == COMPARES_WITHOUT_PADDING && keeps_spaces);
}

/* Reads a list such as enum('a','it''s','c:\\'). */
static GPtrArray *read_labels(const char *declared)
{
    GPtrArray *labels = g_ptr_array_new_with_free_func(g_free);

    for (const char *at = strchr(declared, '\''); at != NULL; at = *at != '\0' ? strchr(at + 1, '\'') : NULL) {
        GString *label = g_string_new(NULL);
        for (at++; *at != '\0' && (*at != '\'' || at[1] == '\''); at++) {
            const bool is_escaped = *at == '\\' && at[1] != '\0';
            at += is_escaped || *at == '\'';
            g_string_append_c(label, is_escaped && *at == 'n' ? '\n' : is_escaped && *at == 'r' ? '\r' : *at);
        }
        g_ptr_array_add(labels, g_string_free(label, FALSE));
    }
    return labels;
}

static bool takes_source(const ColumnCodec *codec)
{
    const SourceType *source = &codec->source;

    if (source->is_uuid && MIN(codec->max_characters, codec->max_bytes) < source->max_characters) {
        return false;
    }
    switch (codec->storage) {
    case STORES_UUID:
        return source->is_uuid;
    case STORES_LABEL:
        return source->logical == LOGICAL_STRING;
    case STORES_BYTES:
        return source->logical == LOGICAL_STRING || source->logical == LOGICAL_OTHER;
    default:
        return true;
    }
}

static bool set_up_text(ColumnCodec *codec, const SqlCodecRequest *request)
{
    static const SqlCharsetRule utf8 = {"*", 0, LAST_CHARACTER, NULL};
    const SqlColumnInfo *column = request->column;
    const SourceType *source = &codec->source;
    const bool has_charset = codec->storage == STORES_TEXT || codec->storage == STORES_LABEL;

    set_lengths(codec, column);
    codec->charset = has_charset ? type_dialect_charset(codec->types, column->charset) : &utf8;
    codec->repertoire = codec->charset->single_byte != NULL ? encoding_open_charset(codec->charset->single_byte) : NULL;
    codec->labels = codec->storage == STORES_LABEL ? read_labels(column->declared) : NULL;
    codec->base.merges_values = merges_values(codec, column);
    codec->base.is_recoded = codec->charset->unit_bytes > 0;

    const bool may_change_text = codec->charset->last_character < LAST_CHARACTER || codec->labels != NULL ||
                                 codec->rule->storage == STORES_NUMBER_OR_TEXT ||
                                 (codec->rule->padding != PADDING_NONE && !ignores_spaces(codec));
    const unsigned unit_bytes = codec->charset->unit_bytes;
    const int64_t character_bytes = source->is_plain || unit_bytes == 1 ? MAX(unit_bytes, 1) : CHARACTER_BYTES;
    codec->base.is_narrower = (may_change_text && !source->is_plain) || is_shorter(codec, request, character_bytes);
    return takes_source(codec);
}

static ValueRefusal encode_empty(const ColumnCodec *codec, SqlValue *result)
{
    *result = (SqlValue){SQL_VALUE_NULL, .bytes = NULL};
    return codec->allows_empty_as_null && !codec->not_null ? REFUSAL_NONE : REFUSAL_EMPTY;
}

/* A text's size in the column. */
typedef struct {
    int64_t characters;
    int64_t bytes;
} StoredSize;

/* For a text in UTF-8 that is not all ASCII. Returns false if the column's character set lacks a character. */
static bool measure(const ColumnCodec *codec, const SqlValue *text, StoredSize *size)
{
    const SqlCharsetRule *charset = codec->charset;
    int64_t characters = 0;
    int64_t pairs = 0;

    *size = (StoredSize){text->length, text->length};
    if (charset->last_character == LAST_CHARACTER && charset->unit_bytes == 0 && size->bytes <= codec->max_characters &&
        codec->rule->padding != PADDING_SPACES) {
        return true;
    }
    for (const char *at = text->bytes; at < text->bytes + text->length; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        if (character > charset->last_character &&
            (codec->repertoire == NULL || !encoding_has_character(codec->repertoire, character))) {
            return false;
        }
        characters++;
        pairs += character > LAST_UTF16_UNIT;
    }
    size->characters = characters + (codec->rule->length == LENGTH_UTF16 ? pairs : 0);
    if (charset->unit_bytes > 0) {
        size->bytes = charset->unit_bytes * (characters + (charset->unit_bytes == 2 ? pairs : 0));
    }
    return true;
}

static Encoding *source_encoding(ColumnCodec *codec)
{
    if (codec->source_encoding == NULL) {
        codec->source_encoding = encoding_open(codec->encoding);
    }
    return codec->source_encoding;
}

static ValueRefusal convert(ColumnCodec *codec, SqlValue *text, StoredSize *size, GStringChunk *scratch)
{
    if (encoding_is_ascii(text->bytes, text->length)) {
        *size = (StoredSize){text->length, (int64_t)text->length * MAX(codec->charset->unit_bytes, 1)};
        return REFUSAL_NONE;
    }
    Encoding *encoding = source_encoding(codec);
    if (encoding_is_utf8(encoding)) {
        if (!g_utf8_validate_len(text->bytes, text->length, NULL)) {
            return REFUSAL_ENCODING;
        }
    } else if (encoding_to_utf8(encoding, text->bytes, text->length, codec->buffer)) {
        *text = sql_text_of(scratch_copy(scratch, codec->buffer->str, codec->buffer->len), codec->buffer->len);
    } else {
        return REFUSAL_ENCODING;
    }
    return measure(codec, text, size) ? REFUSAL_NONE : REFUSAL_CHARACTER;
}

static bool has_label(const ColumnCodec *codec, const SqlValue *text)
{
    for (guint i = 0; i < codec->labels->len; i++) {
        const char *label = codec->labels->pdata[i];
        if (strlen(label) == text->length && memcmp(label, text->bytes, text->length) == 0) {
            return true;
        }
    }
    return false;
}

static void append_spaces(GString *text, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        g_string_append_c(text, ' ');
    }
}

static size_t length_without_spaces(const char *text, size_t length)
{
    while (length > 0 && text[length - 1] == ' ') {
        length--;
    }
    return length;
}

static ValueRefusal fit_length(ColumnCodec *codec, SqlValue *text, StoredSize size, GStringChunk *scratch)
{
    const int64_t room = MIN(codec->max_characters - size.characters, codec->max_bytes - size.bytes);
    const SqlPadding padding = codec->rule->padding;

    if (room < 0) {
        return REFUSAL_LONG;
    }
    if (padding == PADDING_STRIPPED) {
        return text->length > 0 && text->bytes[text->length - 1] == ' ' ? REFUSAL_SPACES : REFUSAL_NONE;
    }
    if (padding == PADDING_NONE || room == 0) {
        return REFUSAL_NONE;
    }
    if (!ignores_spaces(codec) || room > MAX_SOURCE_BYTES) {
        return REFUSAL_SHORT;
    }
    /* A parameter must have the spaces, or it is not equal to the column. */
    GString *padded = g_string_append_len(g_string_truncate(codec->buffer, 0), text->bytes, text->length);
    append_spaces(padded, room);
    *text = sql_text_of(scratch_copy(scratch, padded->str, padded->len), padded->len);
    return REFUSAL_NONE;
}

static ValueRefusal encode_text(ColumnCodec *codec, const Value *value, SqlValue *result, GStringChunk *scratch)
{
    StoredSize size;

    if (value->length == 0 && codec->types->stores_empty_as_null) {
        return encode_empty(codec, result);
    }
    *result = sql_text_of(value->text,
                          ignores_spaces(codec) ? length_without_spaces(value->text, value->length) : value->length);
    ValueRefusal refusal = convert(codec, result, &size, scratch);
    if (refusal != REFUSAL_NONE) {
        return refusal;
    }
    if (codec->labels != NULL && !has_label(codec, result)) {
        return REFUSAL_LABEL;
    }
    if (codec->rule->storage == STORES_NUMBER_OR_TEXT && decimal_text_is_number(result->bytes, result->length)) {
        return REFUSAL_NUMBER_TEXT;
    }
    refusal = fit_length(codec, result, size, scratch);
    result->kind = codec->storage == STORES_BYTES ? SQL_VALUE_BYTES : SQL_VALUE_TEXT;
    return refusal;
}

static bool decode_text(ColumnCodec *codec, const SqlValue *value, GString *text)
{
    if (value->kind < SQL_VALUE_TEXT) {
        return false;
    }
    const size_t length = ignores_spaces(codec) ? length_without_spaces(value->bytes, value->length) : value->length;
    if (encoding_is_ascii(value->bytes, length)) {
        g_string_append_len(g_string_truncate(text, 0), value->bytes, (gssize)length);
    } else if (!encoding_from_utf8(source_encoding(codec), value->bytes, length, text)) {
        return false;
    }
    if (ignores_spaces(codec)) {
        append_spaces(text, codec->source.max_characters - g_utf8_strlen(value->bytes, (gssize)length));
    }
    return true;
}

const CodecFamily TEXT_CODEC = {set_up_text, encode_text, NULL, decode_text};

static bool set_up_bytes(ColumnCodec *codec, const SqlCodecRequest *request)
{
    set_lengths(codec, request->column);
    codec->base.is_narrower = codec->rule->padding != PADDING_NONE || is_shorter(codec, request, 1);
    return codec->storage == STORES_BYTES;
}

/* The source prints 0 to 9 and a to f. */
static unsigned hex_digit(char digit)
{
    const unsigned code = (unsigned char)digit;

    return (code & 0xF) + 9 * (code >> 6);
}

static ValueRefusal encode_bytes(ColumnCodec *codec, const Value *value, SqlValue *result, GStringChunk *scratch)
{
    if (value->length < 2 || value->length % 2 != 0 || value->text[0] != '\\' || value->text[1] != 'x') {
        return REFUSAL_MALFORMED;
    }
    const char *hex = value->text + 2;
    const size_t length = value->length / 2 - 1;
    if (length == 0 && codec->types->stores_empty_as_null) {
        return encode_empty(codec, result);
    }
    const ValueRefusal refusal = fit_length(codec, result, (StoredSize){0, (int64_t)length}, scratch);
    if (refusal != REFUSAL_NONE) {
        return refusal;
    }
    /* A copy is the only way to get room in a GStringChunk. */
    unsigned char *bytes = (unsigned char *)scratch_copy(scratch, hex, length);
    for (size_t i = 0; i < length; i++) {
        bytes[i] = (unsigned char)(hex_digit(hex[2 * i]) << 4 | hex_digit(hex[2 * i + 1]));
    }
    *result = sql_bytes(bytes, length);
    return REFUSAL_NONE;
}

void codec_append_hex(GString *text, const SqlValue *value)
{
    static const char digits[] = "0123456789abcdef";
    const size_t start = text->len;

    g_string_set_size(text, start + 2 * (size_t)value->length);
    for (size_t i = 0; i < value->length; i++) {
        text->str[start + 2 * i] = digits[(unsigned char)value->bytes[i] >> 4];
        text->str[start + 2 * i + 1] = digits[value->bytes[i] & 0xF];
    }
}

static bool decode_bytes(G_GNUC_UNUSED ColumnCodec *codec, const SqlValue *value, GString *text)
{
    if (value->kind != SQL_VALUE_BYTES) {
        return false;
    }
    codec_append_hex(g_string_assign(text, "\\x"), value);
    return true;
}

const CodecFamily BYTES_CODEC = {set_up_bytes, encode_bytes, NULL, decode_bytes};
