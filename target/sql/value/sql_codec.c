#include "target/sql/value/sql_codec.h"

#include "target/sql/value/sql_types.h"
#include "target/sql/value/value_refusal.h"
#include "target/table_errors.h"

#define UTC_ZONE "+00"
#define BC " BC"

enum {
    KEPT_BUFFER_BYTES = 64 * 1024
};

/* What a column that takes several kinds of value does with those of the source's type. */
static SqlStorage storage_for(SqlStorage storage, const SourceType *source)
{
    if (storage != STORES_ANY && storage != STORES_NUMBER_OR_TEXT) {
        return storage;
    }
    switch (source->logical) {
    case LOGICAL_BOOLEAN:
    case LOGICAL_INTEGER:
        return STORES_INTEGER;
    case LOGICAL_FLOAT:
        return STORES_DOUBLE;
    case LOGICAL_BINARY:
        return STORES_BYTES;
    case LOGICAL_DECIMAL:
        if (storage == STORES_ANY) {
            return STORES_TEXT;
        }
        return source->precision != UNLIMITED && source->scale <= 0 ? STORES_INTEGER : STORES_DOUBLE;
    default:
        return STORES_TEXT;
    }
}

static const CodecFamily *family_for(SqlStorage storage, const SourceType *source)
{
    switch (storage) {
    case STORES_INTEGER:
        return &INTEGER_CODEC;
    case STORES_DECIMAL:
        return &DECIMAL_CODEC;
    case STORES_SINGLE:
    case STORES_DOUBLE:
        return &FLOAT_CODEC;
    case STORES_DATE:
    case STORES_TIME:
    case STORES_TIMESTAMP:
    case STORES_INSTANT:
        return &TIME_CODEC;
    case STORES_TEXT:
    case STORES_LABEL:
    case STORES_UUID:
    case STORES_BYTES:
        return source->logical == LOGICAL_BINARY ? &BYTES_CODEC : &TEXT_CODEC;
    default:
        return NULL;
    }
}

static void set_sql(ColumnCodec *codec, const SqlCodecRequest *request)
{
    const SqlTypeRule *rule = codec->rule;

    codec->base.parameter = type_dialect_fill_digits(rule->parameter != NULL ? rule->parameter : "?",
                                                     request->column->precision, request->column->scale);
    codec->base.selected =
        type_dialect_fill(rule->selected != NULL ? rule->selected : "{column}", "{column}", request->quoted_name);
}

SqlCodec *sql_codec_new(const SqlCodecRequest *request, GError **error)
{
    const Pb__Column *source = request->table->columns[request->index];
    const SqlColumnInfo *column = request->column;
    const TypeDialect *types = request->dialect->types;
    ColumnCodec *codec = g_new(ColumnCodec, 1);

    *codec = (ColumnCodec){.types = types,
                           .rule = type_dialect_rule(types, column->type, column->declared),
                           .source = source_type_of(source),
                           .encoding = request->table->encoding,
                           .name = g_strdup(source->name),
                           .declared = g_strdup(column->declared[0] != '\0' ? column->declared : "without a type"),
                           .not_null = column->not_null,
                           .allows_empty_as_null = request->stores_empty_as_null,
                           .buffer = g_string_new(NULL),
                           .decoded = g_string_new(NULL)};
    codec->base.is_large_object = codec->rule->is_large_object;
    codec->base.index_bytes = types->max_key_bytes > 0 ? FIXED_INDEX_BYTES : 0;
    codec->storage = storage_for(codec->rule->storage, &codec->source);
    codec->family = family_for(codec->storage, &codec->source);
    if (codec->family == NULL || !codec->family->set_up(codec, request)) {
        table_error_unfit_type(error, request->table->label, codec->name, codec->declared, source->type);
        sql_codec_free(&codec->base);
        return NULL;
    }
    set_sql(codec, request);
    return &codec->base;
}

void sql_codec_free(SqlCodec *codec)
{
    ColumnCodec *state = (ColumnCodec *)codec;

    if (codec == NULL) {
        return;
    }
    g_clear_pointer(&state->labels, g_ptr_array_unref);
    g_clear_pointer(&state->repertoire, encoding_free);
    g_clear_pointer(&state->source_encoding, encoding_free);
    g_string_free(state->buffer, TRUE);
    g_string_free(state->decoded, TRUE);
    g_free(state->name);
    g_free(state->declared);
    g_free(codec->parameter);
    g_free(codec->selected);
    g_free(codec);
}

static bool has_suffix(const char *text, size_t length, const char *suffix)
{
    return length >= strlen(suffix) && memcmp(text + length - strlen(suffix), suffix, strlen(suffix)) == 0;
}

/* Capture reads timestamps in UTC. Returns false if the text has another zone. */
static bool remove_zone(Value *value, GStringChunk *scratch)
{
    const uint32_t zone = (uint32_t)strlen(UTC_ZONE);

    if (has_suffix(value->text, value->length, UTC_ZONE)) {
        value->length -= zone;
        return true;
    }
    if (has_suffix(value->text, value->length, UTC_ZONE BC)) {
        value->length -= zone;
        char *text = scratch_copy(scratch, value->text, value->length);
        memcpy(text + value->length - strlen(BC), BC, sizeof(BC));
        value->text = text;
        return true;
    }
    return has_suffix(value->text, value->length, "infinity");
}

static void add_zone(GString *text)
{
    if (!has_suffix(text->str, text->len, "infinity")) {
        const size_t era = has_suffix(text->str, text->len, BC) ? strlen(BC) : 0;
        g_string_insert(text, (gssize)(text->len - era), UTC_ZONE);
    }
}

/* One large value must not keep its memory for as long as the table is described. */
static void shrink(GString **buffer)
{
    if ((*buffer)->allocated_len > KEPT_BUFFER_BYTES) {
        g_string_free(*buffer, TRUE);
        *buffer = g_string_new(NULL);
    }
}

static ValueRefusal encode(ColumnCodec *codec, const Value *value, SqlValue *result, GStringChunk *scratch)
{
    Value plain = *value;

    if (value->kind != VALUE_TEXT) {
        *result = (SqlValue){SQL_VALUE_NULL, .bytes = NULL};
        /* The database may not refuse it, but store the next number or the current time. */
        return codec->not_null ? REFUSAL_NULL : REFUSAL_NONE;
    }
    if (codec->source.logical == LOGICAL_BOOLEAN) {
        if (value->length == 0 || (value->text[0] != 't' && value->text[0] != 'f')) {
            return REFUSAL_MALFORMED;
        }
        plain = (Value){value->text[0] == 't' ? "1" : "0", 1, VALUE_TEXT};
    } else if (codec->source.logical == LOGICAL_TIMESTAMP_WITH_ZONE && !remove_zone(&plain, scratch)) {
        return REFUSAL_MALFORMED;
    }
    const ValueRefusal refusal = codec->family->encode(codec, &plain, result, scratch);
    shrink(&codec->buffer);
    return refusal;
}

bool sql_codec_encode(SqlCodec *codec, const Value *value, SqlValue *result, GStringChunk *scratch,
                      const char **sqlstate, GError **error)
{
    ColumnCodec *state = (ColumnCodec *)codec;
    const ValueRefusal refusal = encode(state, value, result, scratch);

    return refusal == REFUSAL_NONE || value_refusal_error(state, refusal, value, sqlstate, error);
}

void sql_codec_normalize(SqlCodec *codec, SqlValue *value, GStringChunk *scratch)
{
    ColumnCodec *state = (ColumnCodec *)codec;

    if (state->family->normalize != NULL && value->kind != SQL_VALUE_NULL) {
        state->family->normalize(state, value, scratch);
    }
}

bool sql_codec_equal(const SqlValue *left, const SqlValue *right)
{
    if (left->kind != right->kind || left->kind == SQL_VALUE_NULL) {
        return left->kind == right->kind;
    }
    if (left->kind < SQL_VALUE_TEXT) {
        return left->integer == right->integer;
    }
    return left->length == right->length && memcmp(left->bytes, right->bytes, left->length) == 0;
}

bool sql_codec_decode(SqlCodec *codec, const SqlValue *value, Value *result, GStringChunk *scratch)
{
    ColumnCodec *state = (ColumnCodec *)codec;
    GString *text = state->decoded;
    SqlValue again;

    if (value->kind == SQL_VALUE_NULL) {
        *result = (Value){.kind = VALUE_NULL};
        return true;
    }
    if (!state->family->decode(state, value, text)) {
        return false;
    }
    if (state->source.logical == LOGICAL_BOOLEAN) {
        g_string_assign(text, g_str_equal(text->str, "0") ? "f" : "t");
    } else if (state->source.logical == LOGICAL_TIMESTAMP_WITH_ZONE) {
        add_zone(text);
    }
    *result = (Value){scratch_copy(scratch, text->str, text->len), (uint32_t)text->len, VALUE_TEXT};
    shrink(&state->decoded);
    /* Without this, a value that the site has changed could pass for the source's. */
    return encode(state, result, &again, scratch) == REFUSAL_NONE && sql_codec_equal(&again, value);
}
