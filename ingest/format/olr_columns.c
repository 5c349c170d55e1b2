#include "ingest/format/olr_columns.h"

#include "ingest/format/oracle_text.h"

#define FORMAT_HINT(setting) HINT_LEAD "set " setting " in OpenLogReplicator's \"format\"" THEN_WRITE_AGAIN

enum {
    UNSET = -1,                 /* a precision or a scale */
    WHOLE_SECOND_TIMESTAMP = 7, /* the "length" of TIMESTAMP(0), which is in bytes */
    NUMBER_MAX_DIGITS = 38,
    INTEGER_MAX_DIGITS = 18,
    SIZE_MAX_VALUE = 1 << 20
};

static const char UNDECODED[] = "OpenLogReplicator could not decode its value, and wrote \"?\"";
static const char UNSUPPORTED[] = "OpenLogReplicator does not give the values of its type";
static const char SHORT_FLOAT[] = "OpenLogReplicator keeps only 6 digits of BINARY_FLOAT and BINARY_DOUBLE" HINT_LEAD
                                  "no setting changes that; Debezium and GoldenGate keep all the digits";
static const char NOT_A_NUMBER[] =
    "its value is not a JSON number" HINT_LEAD "turn off OpenLogReplicator's flag for raw column data" THEN_WRITE_AGAIN;
static const char NOT_HEX[] = "its value is not hexadecimal";
static const char TIME_COUNT[] =
    "OpenLogReplicator gives its times as counts, without the unit" FORMAT_HINT("\"timestamp\": 12");
static const char TIME_ROUNDED[] =
    "OpenLogReplicator rounds its times to fewer than 9 decimal places" FORMAT_HINT("\"timestamp\": 12");
static const char ZONED_COUNT[] =
    "OpenLogReplicator gives its times as counts, without the unit" FORMAT_HINT("\"timestamp-tz\": 8");
static const char ZONED_ROUNDED[] =
    "OpenLogReplicator rounds its times to fewer than 9 decimal places" FORMAT_HINT("\"timestamp-tz\": 8");
static const char NOT_A_TIME[] = "its value is not a valid time, or is a time of day before the year 1, which "
                                 "OpenLogReplicator writes wrongly";
static const char DAYS_COUNT[] =
    "OpenLogReplicator does not give its intervals as days and a time" FORMAT_HINT("\"interval-dts\": 9");
static const char NOT_MONTHS[] = "its value is not a number of years and months" FORMAT_HINT("\"interval-ytm\": 4");
static const char HIDDEN_NULL[] = "an update has only its old value, which is how OpenLogReplicator hides a new NULL "
                                  "of TIMESTAMP WITH TIME ZONE" FORMAT_HINT("\"unknown-type\": 1");
static const char LOST_LOB[] =
    "OpenLogReplicator has left this LOB out of an insert, although it writes NULLs" HINT_LEAD
    "its log says why it could not read the LOB; the table and the LOB need LOGGING in Oracle";

/* Oracle's columns for its own use, such as SYS_NC00007$ and the remains of SET UNUSED. */
static bool is_internal(Value member)
{
    return member.length > 0 && member.text[member.length - 1] == '$' &&
           (value_starts_with(member, "SYS_NC0") || value_starts_with(member, "SYS_C0"));
}

const ImageRules OLR_IMAGE_RULES = {.is_internal = is_internal};

static const char *unless_undecoded(const JsonNode *node, const char *problem)
{
    return json_node_is(node, "?") ? UNDECODED : problem;
}

static const char *read_number(const TableColumn *column G_GNUC_UNUSED, const JsonNode *node,
                               GString *text G_GNUC_UNUSED)
{
    return node->kind == JSON_NODE_NUMBER ? NULL : unless_undecoded(node, NOT_A_NUMBER);
}

static const char *read_row_id(const TableColumn *column G_GNUC_UNUSED, const JsonNode *node,
                               GString *text G_GNUC_UNUSED)
{
    return unless_undecoded(node, NULL);
}

static const char *read_binary(const TableColumn *column G_GNUC_UNUSED, const JsonNode *node, GString *text)
{
    const bool is_read = node->kind == JSON_NODE_STRING && oracle_hex_append_bytea(json_node_text(node), text);

    return is_read ? NULL : unless_undecoded(node, NOT_HEX);
}

static const char *append_time(const TableColumn *column, const JsonNode *node, const char *if_count,
                               const char *if_rounded, GString *text)
{
    const Value value = json_node_text(node);
    OracleTime time;

    if (!oracle_time_read(PB__FEED_FORMAT__OPENLOGREPLICATOR, value, &time)) {
        const bool has_date = value.length > strlen("-YYYY-") && memchr(value.text + 4, '-', 2) != NULL &&
                              memchr(value.text, ',', value.length) == NULL;
        return unless_undecoded(node, has_date ? NOT_A_TIME : if_count);
    }
    if (time.fraction_digits < column->digits) {
        return if_rounded;
    }
    /* A time WITH LOCAL TIME ZONE is in UTC too, but does not say so. */
    time.zone = column->feed.type == FEED_TIMESTAMP_WITH_ZONE ? ZONE_OFFSET : ZONE_NONE;
    oracle_time_append(&time, text);
    return NULL;
}

static const char *read_time(const TableColumn *column, const JsonNode *node, GString *text)
{
    return append_time(column, node, TIME_COUNT, TIME_ROUNDED, text);
}

static const char *read_zoned_time(const TableColumn *column, const JsonNode *node, GString *text)
{
    return append_time(column, node, ZONED_COUNT, ZONED_ROUNDED, text);
}

static const char *read_days(const TableColumn *column G_GNUC_UNUSED, const JsonNode *node, GString *text)
{
    OracleInterval interval;

    if (!oracle_interval_read(json_node_text(node), &interval)) {
        return unless_undecoded(node, DAYS_COUNT);
    }
    oracle_interval_append(&interval, text);
    return NULL;
}

static const char *read_months(const TableColumn *column G_GNUC_UNUSED, const JsonNode *node, GString *text)
{
    OracleInterval interval = {0};

    if (!json_node_integer(node, &interval.months) && !oracle_interval_read(json_node_text(node), &interval)) {
        return unless_undecoded(node, NOT_MONTHS);
    }
    oracle_interval_append(&interval, text);
    return NULL;
}

static const struct {
    const char *name;
    TableColumn column;
} TYPES[] = {
    {"varchar2", {.feed.type = FEED_STRING}},
    {"char", {.feed.type = FEED_FIXED_STRING}},
    {"clob", {.feed.type = FEED_STRING, .is_lob = true}},
    {"urowid", {.feed.type = FEED_STRING, .read = read_row_id}},
    {"number", {.feed.type = FEED_DECIMAL, .read = read_number}},
    {"binary_float", {.feed = {.type = FEED_FLOAT, .problem = (char *)SHORT_FLOAT}}},
    {"binary_double", {.feed = {.type = FEED_DOUBLE, .problem = (char *)SHORT_FLOAT}}},
    {"raw", {.feed.type = FEED_BINARY, .read = read_binary}},
    {"blob", {.feed.type = FEED_BINARY, .read = read_binary, .is_lob = true}},
    {"date", {.feed.type = FEED_TIMESTAMP, .read = read_time}},
    {"timestamp", {.feed.type = FEED_TIMESTAMP, .read = read_time, .digits = ORACLE_FRACTION_DIGITS}},
    {"timestamp with local time zone",
     {.feed.type = FEED_TIMESTAMP_WITH_ZONE, .read = read_time, .digits = ORACLE_FRACTION_DIGITS}},
    {"timestamp with time zone",
     {.feed.type = FEED_TIMESTAMP_WITH_ZONE, .read = read_zoned_time, .digits = ORACLE_FRACTION_DIGITS}},
    {"interval day to second", {.feed.type = FEED_INTERVAL, .read = read_days}},
    {"interval year to month", {.feed.type = FEED_INTERVAL, .read = read_months}},
};

static TableColumn column_of_type(const JsonNode *type)
{
    for (size_t i = 0; i < G_N_ELEMENTS(TYPES); i++) {
        if (value_is_word(json_node_text(type), TYPES[i].name)) {
            return TYPES[i].column;
        }
    }
    return (TableColumn){.feed = {.type = FEED_STRING, .problem = (char *)UNSUPPORTED}};
}

static int read_size(const JsonNode *node)
{
    int64_t size = 0;

    return json_node_integer(node, &size) && size > -SIZE_MAX_VALUE && size < SIZE_MAX_VALUE ? (int)size : UNSET;
}

/* FLOAT(p) has no scale, and so looks like NUMBER(p,-1). Both become a number without limits. */
static void set_number_size(FeedColumn *column, int precision, int scale)
{
    if (scale == UNSET) {
        return;
    }
    column->precision = precision > 0 ? precision : NUMBER_MAX_DIGITS;
    if (scale <= 0 && column->precision - scale <= INTEGER_MAX_DIGITS) {
        column->type = FEED_INTEGER;
        column->precision -= scale;
    } else {
        column->scale = scale;
    }
}

static bool add_column(TableVersions *tables, const JsonNode *entry, GArray *columns, GError **error)
{
    const JsonNode *name, *type, *length, *precision, *scale, *nullable;

    if (!JSON_PICK(entry, error, JSON_MEMBER("name", &name), JSON_MEMBER("type", &type), JSON_MEMBER("length", &length),
                   JSON_MEMBER("precision", &precision), JSON_MEMBER("scale", &scale),
                   JSON_MEMBER("nullable", &nullable))) {
        return false;
    }
    if (is_internal(json_node_text(name))) {
        return true;
    }
    TableColumn column = column_of_type(type);
    column.feed.is_not_null = json_node_is(nullable, "false");
    if (column.read == read_number) {
        set_number_size(&column.feed, read_size(precision), read_size(scale));
    } else if (column.read == read_time && read_size(length) == WHOLE_SECOND_TIMESTAMP) {
        column.digits = 0;
    } else if (column.read == NULL && !column.is_lob && column.feed.problem == NULL) {
        column.feed.precision = MAX(read_size(length), 0);
    }
    if (!table_versions_name_column(tables, &column, json_node_text(name), json_node_text(name), error)) {
        return false;
    }
    g_array_append_val(columns, column);
    return true;
}

GArray *olr_columns_read(void *tables, const JsonNode *list, GError **error)
{
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(TableColumn));

    for (JSON_CHILDREN(entry, list)) {
        if (columns->len <= FEED_MAX_COLUMNS && !add_column(tables, entry, columns, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&columns);
}

static bool is_zoned_time(const TableColumn *column, const JsonNode *node)
{
    OracleTime time;

    return column->read == read_zoned_time ||
           (column->feed.type == FEED_UNTYPED &&
            oracle_time_read(PB__FEED_FORMAT__OPENLOGREPLICATOR, json_node_text(node), &time) &&
            time.zone == ZONE_OFFSET);
}

/* Both images of an update have the same columns, but for LOBs and hidden NULLs. */
static void find_hidden_nulls(RowImages *row)
{
    for (guint i = 0; i < row->table->columns->len; i++) {
        if (row->values[IMAGE_BEFORE][i].kind == VALUE_TEXT && row->nodes[IMAGE_AFTER][i] == NULL &&
            is_zoned_time(known_table_column(row->table, i), row->nodes[IMAGE_BEFORE][i])) {
            row->problems[i] = HIDDEN_NULL;
        }
    }
}

/* With "column": 0, an insert or a delete leaves out its NULLs. With 1 or 2, a LOB is missing only if it was lost. */
static void fill_nulls(RowImages *row, ImageSide side)
{
    bool writes_nulls = false;

    for (guint i = 0; i < row->table->columns->len; i++) {
        writes_nulls |= row->values[side][i].kind == VALUE_NULL;
    }
    for (guint i = 0; i < row->table->columns->len; i++) {
        if (row->values[side][i].kind != VALUE_ABSENT) {
            continue;
        }
        if (writes_nulls && side == IMAGE_AFTER && known_table_column(row->table, i)->is_lob) {
            row->problems[i] = LOST_LOB;
        } else {
            row->values[side][i].kind = VALUE_NULL;
        }
    }
}

void olr_columns_fill_gaps(RowImages *row)
{
    if (row->has_image[IMAGE_BEFORE] && row->has_image[IMAGE_AFTER]) {
        find_hidden_nulls(row);
    } else if (row->table->has_schema) {
        fill_nulls(row, row->has_image[IMAGE_AFTER] ? IMAGE_AFTER : IMAGE_BEFORE);
    }
    /* The redo log has no old value of a LOB, but "unknown-type": 1 writes null for it. */
    for (guint i = 0; i < row->table->columns->len; i++) {
        if (known_table_column(row->table, i)->is_lob && row->values[IMAGE_BEFORE][i].kind == VALUE_NULL) {
            row->values[IMAGE_BEFORE][i].kind = VALUE_ABSENT;
        }
    }
}
