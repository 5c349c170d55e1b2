#include "ingest/value/convert.h"

#include "ingest/format/oracle_text.h"
#include "ingest/value/convert_number.h"
#include "ingest/value/convert_time.h"
#include "plan/type_oids.h"
#include "proto/message.h"

enum {
    NAME_MAX_BYTES = 63,
    UUID_HEX_DIGITS = 32,
    UUID_BASE64_BYTES = 24,
    BYTEA_PREFIX_BYTES = 2,
    /* From this length on, base64 is all but never made of hexadecimal digits alone. */
    SURELY_HEX_BYTES = 16,
    STRING_MAX_DECLARED = 10485760,
    NUMERIC_MAX_PRECISION = 1000,
};

static bool check_no_nul(Value value, GError **error)
{
    if (memchr(value.text, '\0', value.length) == NULL) {
        return true;
    }
    conversion_fail(error, ERROR_CONFLICT, value, "the value has a NUL character, which PostgreSQL cannot store");
    return error_hint(error, "in feed.tables, `exclude` the column, or set `on_error: discard` to go on without the "
                             "row; then correct the row in Oracle");
}

/* PostgreSQL would silently cut spaces, and in a cast anything. */
static bool check_length(const ValueConversion *conversion, Value value, GError **error)
{
    const int64_t most = (int64_t)conversion->to->base_typmod - TYPMOD_OFFSET;

    return most < 0 || value.length <= most || g_utf8_strlen(value.text, value.length) <= most ||
           conversion_would_change(conversion, value, "cut", "text, or make it longer", error);
}

static bool looks_like_hex(Value value)
{
    bool has_digit = false;
    bool has_lower = false;
    bool has_upper = false;

    for (uint32_t i = 0; i < value.length; i++) {
        if (!g_ascii_isxdigit(value.text[i])) {
            return false;
        }
        has_digit |= g_ascii_isdigit(value.text[i]);
        has_lower |= g_ascii_islower(value.text[i]);
        has_upper |= g_ascii_isupper(value.text[i]);
    }
    return value.length >= SURELY_HEX_BYTES && has_digit && !(has_lower && has_upper);
}

static bool decode_base64(const ValueConversion *conversion, Value value, GString *scratch, GError **error)
{
    if (!looks_like_hex(value)) {
        return oracle_base64_append_bytea(value, scratch) || conversion_misfit(conversion, value, "base64", error);
    }
    conversion_fail(error, ERROR_PROBLEM, value, "the feed's bytes must be in base64, but they look hexadecimal");
    if (conversion->format == PB__FEED_FORMAT__DEBEZIUM) {
        error_hint(error, "set binary.handling.mode=bytes in Debezium");
    }
    return conversion_hint_old_records(error);
}

static bool convert_to_bytea(const ValueConversion *conversion, Value *value, GString *scratch, GError **error)
{
    const FeedType from = conversion->from->type;

    if (from == FEED_BINARY) {
        return true;
    }
    if (from != FEED_UNTYPED) {
        conversion_misfit(conversion, *value, "a RAW or a BLOB", error);
        return from == FEED_STRING && conversion->format == PB__FEED_FORMAT__DEBEZIUM &&
               error_hint(error, "if the column is one of those, set binary.handling.mode=bytes in Debezium");
    }
    g_string_truncate(scratch, 0);
    if (conversion->format != PB__FEED_FORMAT__OPENLOGREPLICATOR) {
        if (!decode_base64(conversion, *value, scratch, error)) {
            return false;
        }
    } else if (!oracle_hex_append_bytea(*value, scratch)) {
        return conversion_misfit(conversion, *value, "hexadecimal digits", error);
    }
    *value = conversion_result(scratch);
    return true;
}

/* PostgreSQL reads a RAW(16)'s hexadecimal digits as a UUID. */
static bool convert_to_uuid(const ValueConversion *conversion, Value *value, GString *scratch, GError **error)
{
    Value bytes = *value;

    if (conversion->from->type != FEED_BINARY) {
        if (value->length != UUID_BASE64_BYTES || !oracle_base64_append_bytea(*value, g_string_truncate(scratch, 0))) {
            return check_no_nul(*value, error);
        }
        bytes = conversion_result(scratch);
    }
    if (bytes.length != BYTEA_PREFIX_BYTES + UUID_HEX_DIGITS) {
        return conversion_misfit(conversion, *value, "16 bytes", error);
    }
    *value = (Value){bytes.text + BYTEA_PREFIX_BYTES, UUID_HEX_DIGITS, VALUE_TEXT};
    return true;
}

/* Oracle has no such types, and their input drops or rounds a part of the text. */
static bool refuse_type(const ValueConversion *conversion, GError **error)
{
    error_set(error, ERROR_PROBLEM, "trailhub cannot tell whether the type %s keeps a feed's values exact",
              conversion->to->type);
    return error_hint(error, "change the column of the copy to text, or convert the value with a `map` in feed.tables");
}

bool value_convert(const ValueConversion *conversion, Value *value, GString *scratch, GError **error)
{
    const uint32_t type = conversion->to->base_type_oid;

    switch (type) {
    case OID_INT2:
    case OID_INT4:
    case OID_INT8:
        return convert_to_integer(conversion, value, scratch, error);
    case OID_NUMERIC:
        return convert_to_numeric(conversion, *value, error);
    case OID_FLOAT4:
    case OID_FLOAT8:
        return convert_to_float(conversion, *value, error);
    case OID_DATE:
    case OID_TIMESTAMP:
    case OID_TIMESTAMPTZ:
        return convert_to_time(conversion, value, scratch, error);
    case OID_INTERVAL:
        return convert_to_interval(conversion, value, scratch, error);
    case OID_BYTEA:
        return convert_to_bytea(conversion, value, scratch, error);
    case OID_UUID:
        return convert_to_uuid(conversion, value, scratch, error);
    case OID_VARCHAR:
    case OID_BPCHAR:
        return check_no_nul(*value, error) && check_length(conversion, *value, error);
    case OID_NAME:
    case OID_CHAR:
        return check_no_nul(*value, error) && (value->length <= (type == OID_NAME ? NAME_MAX_BYTES : 1) ||
                                               conversion_would_change(conversion, *value, "cut", "text", error));
    case OID_TIME:
    case OID_TIMETZ:
    case OID_MONEY:
        return refuse_type(conversion, error);
    default:
        return type < FIRST_USER_OID && conversion->to->base_typmod >= 0 ? refuse_type(conversion, error)
                                                                         : check_no_nul(*value, error);
    }
}

/* Takes over `name`. */
static void set_type(Pb__Column *column, uint32_t oid, int32_t typmod, char *name)
{
    column->type_oid = column->base_type_oid = oid;
    column->typmod = column->base_typmod = typmod;
    message_take_text(&column->base_type, g_strdup(name));
    message_take_text(&column->type, name);
}

static void set_plain_type(Pb__Column *column, uint32_t oid, const char *name)
{
    set_type(column, oid, -1, g_strdup(name));
}

/* `digits` is 0 if it is unknown. */
static void set_integer_type(Pb__Column *column, int digits)
{
    if (digits == 0 || digits > 9) {
        set_plain_type(column, OID_INT8, "bigint");
    } else if (digits > 4) {
        set_plain_type(column, OID_INT4, "integer");
    } else {
        set_plain_type(column, OID_INT2, "smallint");
    }
}

/* Before PostgreSQL 15, the scale of a numeric lies between 0 and its precision. */
static void set_decimal_type(Pb__Column *column, int precision, int scale)
{
    if (precision <= 0 || precision > NUMERIC_MAX_PRECISION || scale < 0 || scale > precision) {
        set_plain_type(column, OID_NUMERIC, "numeric");
    } else if (scale == 0 && precision <= 18) {
        set_integer_type(column, precision);
    } else {
        set_type(column, OID_NUMERIC, (precision << 16 | scale) + TYPMOD_OFFSET,
                 g_strdup_printf("numeric(%d,%d)", precision, scale));
    }
}

static void set_string_type(Pb__Column *column, uint32_t oid, const char *name, int characters)
{
    if (characters <= 0 || characters > STRING_MAX_DECLARED) {
        set_plain_type(column, OID_TEXT, "text");
    } else {
        set_type(column, oid, characters + TYPMOD_OFFSET, g_strdup_printf("%s(%d)", name, characters));
    }
}

void column_set_feed_type(Pb__Column *column, const FeedColumn *from)
{
    switch (from->type) {
    case FEED_UNTYPED:
        set_plain_type(column, OID_TEXT, "text");
        break;
    case FEED_INTEGER:
        set_integer_type(column, from->precision);
        break;
    case FEED_DECIMAL:
        set_decimal_type(column, from->precision, from->scale);
        break;
    case FEED_FLOAT:
        set_plain_type(column, OID_FLOAT4, "real");
        break;
    case FEED_DOUBLE:
        set_plain_type(column, OID_FLOAT8, "double precision");
        break;
    case FEED_BOOLEAN:
        set_plain_type(column, OID_BOOL, "boolean");
        break;
    case FEED_STRING:
        set_string_type(column, OID_VARCHAR, "character varying", from->precision);
        break;
    case FEED_FIXED_STRING:
        set_string_type(column, OID_BPCHAR, "character", from->precision);
        break;
    case FEED_BINARY:
        set_plain_type(column, OID_BYTEA, "bytea");
        break;
    case FEED_TIMESTAMP:
        set_type(column, OID_TIMESTAMP, 6, g_strdup("timestamp(6) without time zone"));
        break;
    case FEED_TIMESTAMP_WITH_ZONE:
        set_plain_type(column, OID_TIMESTAMPTZ, "timestamp with time zone");
        break;
    case FEED_INTERVAL:
        set_plain_type(column, OID_INTERVAL, "interval");
        break;
    }
}
