#include "ingest/format/connect_schema.h"

#include "ingest/format/connect_values.h"
#include "ingest/format/feed_limits.h"

#define SOURCE_COLUMN "__debezium.source.column."

enum {
    UNKNOWN_SIZE = -1,
    STRING_MAX_LENGTH = 32767
};

static const char UNKNOWN_TYPE[] = "the feed's schema gives it a type that trailhub does not read" HINT_LEAD
                                   "remove the connector's custom converter or transformation for this column";
static const char ROUNDED_NUMBER[] =
    "Debezium rounds its numbers to 64-bit floats" CONNECTOR_HINT("decimal.handling.mode=precise");
static const char ROUNDED_TIME[] =
    "Debezium drops some decimal places of its times" CONNECTOR_HINT("time.precision.mode=adaptive");
static const char ROUNDED_INTERVAL[] =
    "Debezium rounds its intervals, with an average month" CONNECTOR_HINT("interval.handling.mode=string");
static const char LONG_INTERVAL[] =
    "Debezium misreads intervals with more than 6 decimal places" CONNECTOR_HINT("time.precision.mode=structured");
static const char NO_SCALE[] = "the feed's schema lacks the scale of its numbers";

typedef struct {
    const char *name;
    TableColumn column;
} ConnectType;

static const ConnectType PLAIN_TYPES[] = {
    {"int8", {.feed = {.type = FEED_INTEGER, .precision = 2}}},
    {"int16", {.feed = {.type = FEED_INTEGER, .precision = 4}}},
    {"int32", {.feed = {.type = FEED_INTEGER, .precision = 9}}},
    {"int64", {.feed = {.type = FEED_INTEGER, .precision = 18}}},
    {"float", {.feed.type = FEED_FLOAT}},
    {"float32", {.feed.type = FEED_FLOAT}},
    {"double", {.feed.type = FEED_DOUBLE}},
    {"float64", {.feed.type = FEED_DOUBLE}},
    {"boolean", {.feed.type = FEED_BOOLEAN}},
    {"string", {.feed.type = FEED_STRING}},
    {"bytes", {.feed.type = FEED_BINARY, .read = connect_read_bytes}},
    {NULL, {.feed = {.type = FEED_STRING, .problem = (char *)UNKNOWN_TYPE}}},
};

static const ConnectType NAMED_TYPES[] = {
    {"org.apache.kafka.connect.data.Decimal", {.feed.type = FEED_DECIMAL, .read = connect_read_decimal}},
    {"org.apache.kafka.connect.data.Timestamp",
     {.feed = {.type = FEED_TIMESTAMP, .problem = (char *)ROUNDED_TIME}, .read = connect_read_time_count, .digits = 3}},
    {"org.apache.kafka.connect.data.Date", {.feed = {.type = FEED_TIMESTAMP, .problem = (char *)ROUNDED_TIME}}},
    {"io.debezium.data.VariableScaleDecimal", {.feed.type = FEED_DECIMAL, .read = connect_read_struct}},
    {"io.debezium.data.Json", {.feed.type = FEED_STRING}},
    {"io.debezium.data.Xml", {.feed.type = FEED_STRING}},
    {"io.debezium.time.Timestamp", {.feed.type = FEED_TIMESTAMP, .read = connect_read_time_count, .digits = 3}},
    {"io.debezium.time.MicroTimestamp", {.feed.type = FEED_TIMESTAMP, .read = connect_read_time_count, .digits = 6}},
    {"io.debezium.time.NanoTimestamp", {.feed.type = FEED_TIMESTAMP, .read = connect_read_time_count, .digits = 9}},
    {"io.debezium.time.IsoTimestamp", {.feed.type = FEED_TIMESTAMP, .read = connect_read_iso_time}},
    {"io.debezium.time.StructuredTimestamp", {.feed.type = FEED_TIMESTAMP, .read = connect_read_struct}},
    {"io.debezium.time.ZonedTimestamp", {.feed.type = FEED_TIMESTAMP_WITH_ZONE, .read = connect_read_iso_time}},
    {"io.debezium.time.StructuredZonedTimestamp", {.feed.type = FEED_TIMESTAMP_WITH_ZONE, .read = connect_read_struct}},
    {"io.debezium.time.Interval", {.feed.type = FEED_INTERVAL, .read = connect_read_iso_interval}},
    {"io.debezium.time.StructuredDuration", {.feed.type = FEED_INTERVAL, .read = connect_read_struct}},
    {"io.debezium.time.MicroDuration", {.feed = {.type = FEED_INTERVAL, .problem = (char *)ROUNDED_INTERVAL}}},
    {NULL, {.feed = {.type = FEED_STRING, .problem = (char *)UNKNOWN_TYPE}}},
};

typedef struct {
    const JsonNode *field, *type, *name, *optional, *default_value, *fields, *parameters;
} ConnectField;

/* Those with "oracle" come from the connector's column.propagate.source.type. */
typedef struct {
    const JsonNode *scale, *precision, *oracle_name, *oracle_type, *oracle_length, *oracle_scale;
} ConnectParameters;

bool connect_unwrap(const JsonNode *value, const JsonNode **schema, const JsonNode **payload, GError **error)
{
    if (!JSON_PICK(value, error, JSON_MEMBER(CONNECT_SCHEMA_NAME, schema), JSON_MEMBER("payload", payload))) {
        return false;
    }
    const bool is_wrapper = (*payload)->kind == JSON_NODE_OBJECT ||
                            ((*payload)->kind == JSON_NODE_NULL && (*schema)->kind != JSON_NODE_MISSING);
    if (!is_wrapper) {
        *payload = value;
    }
    if (!is_wrapper || ((*schema)->kind != JSON_NODE_OBJECT && (*schema)->kind != JSON_NODE_CACHED)) {
        *schema = NULL;
    }
    return true;
}

static bool pick_field(const JsonNode *object, ConnectField *field, GError **error)
{
    return JSON_PICK(object, error, JSON_MEMBER("field", &field->field), JSON_MEMBER("type", &field->type),
                     JSON_MEMBER("name", &field->name), JSON_MEMBER("optional", &field->optional),
                     JSON_MEMBER("default", &field->default_value), JSON_MEMBER("fields", &field->fields),
                     JSON_MEMBER("parameters", &field->parameters));
}

static bool pick_parameters(const JsonNode *object, ConnectParameters *parameters, GError **error)
{
    return JSON_PICK(object, error, JSON_MEMBER("scale", &parameters->scale),
                     JSON_MEMBER("connect.decimal.precision", &parameters->precision),
                     JSON_MEMBER(SOURCE_COLUMN "name", &parameters->oracle_name),
                     JSON_MEMBER(SOURCE_COLUMN "type", &parameters->oracle_type),
                     JSON_MEMBER(SOURCE_COLUMN "length", &parameters->oracle_length),
                     JSON_MEMBER(SOURCE_COLUMN "scale", &parameters->oracle_scale));
}

static bool find_field(const ConnectField *parent, const char *name, ConnectField *field)
{
    for (JSON_CHILDREN(object, parent->fields)) {
        if (pick_field(object, field, NULL) && json_node_is(field->field, name)) {
            return true;
        }
    }
    return false;
}

static TableColumn column_of_type(const ConnectType *types, const JsonNode *name)
{
    while (types->name != NULL && !json_node_is(name, types->name)) {
        types++;
    }
    return types->column;
}

static int read_size(const JsonNode *node, int most)
{
    int64_t size = 0;

    return json_node_integer(node, &size) && size >= 0 && size <= most ? (int)size : UNKNOWN_SIZE;
}

static bool read_scale(const JsonNode *node, int *scale)
{
    int64_t number = 0;
    const bool is_read =
        json_node_integer(node, &number) && number >= -FEED_MAX_DECIMAL_DIGITS && number <= FEED_MAX_DECIMAL_DIGITS;

    *scale = is_read ? (int)number : 0;
    return is_read;
}

static void set_decimal_size(FeedColumn *column, const JsonNode *precision, const JsonNode *scale)
{
    if (read_size(precision, FEED_MAX_DECIMAL_DIGITS) > 0 && read_scale(scale, &column->scale)) {
        column->precision = read_size(precision, FEED_MAX_DECIMAL_DIGITS);
    }
}

static void refine_string(TableColumn *column, const ConnectParameters *parameters)
{
    const JsonNode *type = parameters->oracle_type;

    if (json_node_is(type, "NUMBER") || json_node_is(type, "FLOAT")) {
        column->feed.type = FEED_DECIMAL;
        if (json_node_is(type, "NUMBER")) {
            set_decimal_size(&column->feed, parameters->oracle_length, parameters->oracle_scale);
        }
    } else if (json_node_is(type, "RAW") || json_node_is(type, "BLOB")) {
        column->feed.type = FEED_BINARY;
        column->read = connect_read_encoded_bytes;
    } else if (json_node_is(type, "CHAR") || json_node_is(type, "NCHAR") || json_node_is(type, "VARCHAR2") ||
               json_node_is(type, "NVARCHAR2")) {
        column->feed.precision = MAX(read_size(parameters->oracle_length, STRING_MAX_LENGTH), 0);
        if (json_node_is(type, "CHAR") || json_node_is(type, "NCHAR")) {
            column->feed.type = FEED_FIXED_STRING;
        }
    }
}

/* A time's decimal places are its scale after a snapshot, and its length after DDL. */
static void refine_time_count(TableColumn *column, const ConnectParameters *parameters)
{
    const JsonNode *places =
        json_node_is_set(parameters->oracle_scale) ? parameters->oracle_scale : parameters->oracle_length;
    const int digits = json_node_is(parameters->oracle_type, "DATE") ? 0 : read_size(places, 9);

    if (digits != UNKNOWN_SIZE) {
        column->feed.problem = digits > column->digits ? (char *)ROUNDED_TIME : NULL;
    }
}

/* Oracle's own type shows what the connector's modes have made of a column. */
static void refine(TableColumn *column, const ConnectParameters *parameters)
{
    const JsonNode *type = parameters->oracle_type;

    if (column->feed.type == FEED_STRING && column->feed.problem == NULL) {
        refine_string(column, parameters);
    } else if (column->feed.type == FEED_DOUBLE && (json_node_is(type, "NUMBER") || json_node_is(type, "FLOAT"))) {
        column->feed.problem = (char *)ROUNDED_NUMBER;
    } else if (column->read == connect_read_time_count) {
        refine_time_count(column, parameters);
    } else if (column->read == connect_read_iso_interval && read_size(parameters->oracle_scale, 9) > 6) {
        column->feed.problem = (char *)LONG_INTERVAL;
    }
}

static bool read_column(TableVersions *tables, const JsonNode *object, bool shows_replacement, TableColumn *column,
                        GError **error)
{
    ConnectField field;
    ConnectParameters parameters;

    if (!pick_field(object, &field, error) || !pick_parameters(field.parameters, &parameters, error)) {
        return false;
    }
    *column = json_node_is_set(field.name) ? column_of_type(NAMED_TYPES, field.name)
                                           : column_of_type(PLAIN_TYPES, field.type);
    column->feed.is_not_null = json_node_is(field.optional, "false");
    column->feed.has_default = json_node_is_set(field.default_value);
    if (shows_replacement && column->feed.has_default && !column->feed.is_not_null) {
        column->null_replacement =
            table_versions_keep(tables, (Value){field.default_value->text, field.default_value->length, VALUE_TEXT});
    }
    if (column->read == connect_read_decimal) {
        set_decimal_size(&column->feed, parameters.precision, parameters.scale);
        column->feed.problem = read_scale(parameters.scale, &column->digits) ? NULL : (char *)NO_SCALE;
    }
    if (json_node_is_set(parameters.oracle_type)) {
        refine(column, &parameters);
    }
    const JsonNode *name = json_node_is_set(parameters.oracle_name) ? parameters.oracle_name : field.field;
    return table_versions_name_column(tables, column, json_node_text(field.field), json_node_text(name), error);
}

/* Debezium leaves source.snapshot null outside a snapshot. With this default, a record therefore shows whether the
 * converter replaces nulls. */
static bool has_snapshot_default(const ConnectField *envelope)
{
    ConnectField source;
    ConnectField snapshot;

    return find_field(envelope, "source", &source) && find_field(&source, "snapshot", &snapshot) &&
           json_node_is(snapshot.default_value, "false");
}

GArray *connect_schema_read(void *tables, const JsonNode *schema, GError **error)
{
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(TableColumn));
    ConnectField envelope;
    ConnectField image;

    if (!pick_field(schema, &envelope, error)) {
        return NULL;
    }
    if (find_field(&envelope, "after", &image) || find_field(&envelope, "before", &image)) {
        const bool shows_replacement = has_snapshot_default(&envelope);
        for (JSON_CHILDREN(object, image.fields)) {
            TableColumn column;
            if (columns->len > FEED_MAX_COLUMNS) {
                break;
            }
            if (!read_column(tables, object, shows_replacement, &column, error)) {
                return NULL;
            }
            g_array_append_val(columns, column);
        }
    }
    return g_steal_pointer(&columns);
}
