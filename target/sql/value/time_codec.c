/* Dates, times and timestamps in columns of those kinds. Their normal form is PostgreSQL's text without a zone. */
#include "target/sql/value/column_codec.h"

#define MIDNIGHT " 00:00:00"

enum {
    DATE_LENGTH = sizeof("2027-01-31") - 1,
    TIME_LENGTH = sizeof("08:15:00") - 1,
    TIMESTAMP_LENGTH = DATE_LENGTH + 1 + TIME_LENGTH
};

static bool takes_source(SqlStorage storage, LogicalType source)
{
    switch (storage) {
    case STORES_DATE:
        return source == LOGICAL_DATE;
    case STORES_TIME:
        return source == LOGICAL_TIME;
    case STORES_INSTANT:
        return source == LOGICAL_TIMESTAMP_WITH_ZONE;
    default:
        return source == LOGICAL_DATE || source == LOGICAL_TIMESTAMP || source == LOGICAL_TIMESTAMP_WITH_ZONE;
    }
}

static bool set_up(ColumnCodec *codec, const SqlCodecRequest *request)
{
    codec->max_scale = (int)MAX(request->column->scale, 0);
    codec->base.binding = BIND_TEXT;
    codec->base.is_reversible = true;
    codec->base.is_narrower = codec->max_scale < codec->source.scale || codec->rule->earliest != NULL;
    return takes_source(codec->storage, codec->source.logical);
}

/* Without a fraction of a second. */
static uint32_t whole_length(const ColumnCodec *codec)
{
    const LogicalType logical = codec->source.logical;

    return logical == LOGICAL_DATE ? DATE_LENGTH : logical == LOGICAL_TIME ? TIME_LENGTH : TIMESTAMP_LENGTH;
}

/* The text has a year of four digits, so it sorts as the date does. */
static bool holds_date(const ColumnCodec *codec, const Value *value)
{
    const SqlTypeRule *rule = codec->rule;
    char whole[] = "2027-01-31" MIDNIGHT;

    if (codec->types->has_calendar_gap && memcmp(value->text, "1582-10-05", DATE_LENGTH) >= 0 &&
        memcmp(value->text, "1582-10-14", DATE_LENGTH) <= 0) {
        return false;
    }
    if (rule->earliest == NULL) {
        return true;
    }
    memcpy(whole, value->text, whole_length(codec));
    return strcmp(whole, rule->earliest) >= 0 && strcmp(whole, rule->latest) <= 0;
}

static ValueRefusal encode(ColumnCodec *codec, const Value *value, SqlValue *result,
                           G_GNUC_UNUSED GStringChunk *scratch)
{
    const uint32_t whole = whole_length(codec);
    const bool has_date = codec->source.logical != LOGICAL_TIME;

    /* These find infinity, a year of five digits, and BC. */
    if (value->length < whole || (has_date && value->text[4] != '-') ||
        (value->length > whole && value->text[whole] != '.') || !g_ascii_isdigit(value->text[value->length - 1])) {
        return REFUSAL_DATE;
    }
    if (has_date && !holds_date(codec, value)) {
        return REFUSAL_DATE;
    }
    *result = sql_text_of(value->text, value->length);
    return value->length > whole + 1 + (uint32_t)codec->max_scale ? REFUSAL_SECONDS : REFUSAL_NONE;
}

static void normalize(ColumnCodec *codec, SqlValue *value, G_GNUC_UNUSED GStringChunk *scratch)
{
    if (value->kind != SQL_VALUE_TEXT) {
        return;
    }
    /* A space may stand for the sign of a year AD. */
    if (value->length > 0 && value->bytes[0] == ' ') {
        *value = sql_text_of(value->bytes + 1, value->length - 1);
    }
    if (memchr(value->bytes, '.', value->length) != NULL) {
        while (value->bytes[value->length - 1] == '0') {
            value->length--;
        }
        value->length -= value->bytes[value->length - 1] == '.';
    }
    if (codec->source.logical == LOGICAL_DATE && value->length == TIMESTAMP_LENGTH &&
        memcmp(value->bytes + DATE_LENGTH, MIDNIGHT, strlen(MIDNIGHT)) == 0) {
        value->length = DATE_LENGTH;
    }
}

static bool decode(G_GNUC_UNUSED ColumnCodec *codec, const SqlValue *value, GString *text)
{
    if (value->kind != SQL_VALUE_TEXT) {
        return false;
    }
    g_string_append_len(g_string_truncate(text, 0), value->bytes, value->length);
    return true;
}

const CodecFamily TIME_CODEC = {set_up, encode, normalize, decode};
