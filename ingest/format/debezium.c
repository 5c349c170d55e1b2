#include "ingest/format/debezium.h"

#include "ingest/format/connect_schema.h"
#include "ingest/format/connect_values.h"
#include "ingest/format/oracle_text.h"

static const char REPLACED_NULL[] =
    "its value is the default, and so may be NULL" CONNECTOR_HINT("value.converter.replace.null.with.default=false");

typedef struct {
    JsonReader *key_json;
    GString *transaction;
    GString *scratch;
} DebeziumReader;

/* The members of a change, of a transaction's BEGIN or END, and of a schema change. */
typedef struct {
    const JsonNode *op, *before, *after, *source, *transaction, *ts_ms;
    const JsonNode *status, *id, *event_count;
    const JsonNode *ddl, *position, *database_name;
} DebeziumEnvelope;

typedef struct {
    const JsonNode *db, *schema, *table, *snapshot, *scn, *commit_scn, *ts_ms, *commit_ts_ms, *row_id;
} DebeziumSource;

static void *open_reader(void)
{
    DebeziumReader *reader = g_new(DebeziumReader, 1);

    *reader = (DebeziumReader){json_reader_new(CONNECT_SCHEMA_NAME, CONNECT_SCHEMA_DEPTH), g_string_new(NULL),
                               g_string_new(NULL)};
    return reader;
}

static void close_reader(void *own)
{
    DebeziumReader *reader = own;

    json_reader_free(reader->key_json);
    g_string_free(reader->transaction, TRUE);
    g_string_free(reader->scratch, TRUE);
    g_free(reader);
}

/* As text, in base64, and in hexadecimal. */
static bool is_placeholder(const JsonNode *node)
{
    return json_node_is(node, "__debezium_unavailable_value") ||
           json_node_is(node, "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==") ||
           json_node_is(node, "5f5f646562657a69756d5f756e617661696c61626c655f76616c7565");
}

static const ImageRules IMAGE_RULES = {.untyped = {.feed.may_be_base64 = true, .read = connect_read_struct},
                                       .is_placeholder = is_placeholder};

static bool pick_envelope(const JsonNode *payload, DebeziumEnvelope *envelope, DebeziumSource *source, GError **error)
{
    return JSON_PICK(payload, error, JSON_MEMBER("before", &envelope->before), JSON_MEMBER("after", &envelope->after),
                     JSON_MEMBER("source", &envelope->source), JSON_MEMBER("transaction", &envelope->transaction),
                     JSON_MEMBER("op", &envelope->op), JSON_MEMBER("ts_ms", &envelope->ts_ms),
                     JSON_MEMBER("status", &envelope->status), JSON_MEMBER("id", &envelope->id),
                     JSON_MEMBER("event_count", &envelope->event_count), JSON_MEMBER("ddl", &envelope->ddl),
                     JSON_MEMBER("position", &envelope->position),
                     JSON_MEMBER("databaseName", &envelope->database_name)) &&
           JSON_PICK(envelope->source, error, JSON_MEMBER("ts_ms", &source->ts_ms),
                     JSON_MEMBER("snapshot", &source->snapshot), JSON_MEMBER("db", &source->db),
                     JSON_MEMBER("schema", &source->schema), JSON_MEMBER("table", &source->table),
                     JSON_MEMBER("scn", &source->scn), JSON_MEMBER("commit_scn", &source->commit_scn),
                     JSON_MEMBER("row_id", &source->row_id), JSON_MEMBER("commit_ts_ms", &source->commit_ts_ms));
}

/* It only serves to measure lag, so a time that cannot be read is 0. */
static int64_t read_time_us(const JsonNode *milliseconds)
{
    int64_t time = 0;

    return json_node_integer(milliseconds, &time) && time > 0 && time < INT64_MAX / 1000 ? time * 1000 : 0;
}

static Value text_before(const JsonNode *node, char separator)
{
    Value text = json_node_text(node);
    const char *end = memchr(text.text, separator, text.length);

    text.length = end != NULL ? (uint32_t)(end - text.text) : text.length;
    return text;
}

/* An SCN may follow the ID, and need not be the same in all of the transaction's records. */
static Value normal_id(DebeziumReader *reader, const JsonNode *id)
{
    const Value text = text_before(id, ':');

    g_string_ascii_down(g_string_append_len(g_string_truncate(reader->transaction, 0), text.text, text.length));
    return (Value){reader->transaction->str, text.length, VALUE_TEXT};
}

static bool read_mark(DebeziumReader *reader, const DebeziumEnvelope *envelope, FeedEvent *event, GError **error)
{
    event->kind = json_node_is(envelope->status, "BEGIN") ? FEED_BEGIN : FEED_END;
    event->transaction = normal_id(reader, envelope->id);
    event->time_us = read_time_us(envelope->ts_ms);
    if (event->transaction.length == 0 || (event->kind == FEED_END && !json_node_is_set(envelope->event_count))) {
        return error_set(error, ERROR_PROBLEM, "the transaction's record lacks \"id\" or \"event_count\"");
    }
    return event->kind == FEED_BEGIN || json_node_count(envelope->event_count, &event->change_count, error);
}

static bool read_ddl(ParserState *parser, const DebeziumEnvelope *envelope, const DebeziumSource *source,
                     FeedEvent *event, GError **error)
{
    /* A rename lists both of the table's names. */
    const Value schema = text_before(source->schema, ',');
    const Value name = text_before(source->table, ',');

    event->kind = FEED_DDL;
    event->statement = json_node_text(envelope->ddl);
    event->time_us = read_time_us(source->ts_ms);
    if (schema.length > 0 && name.length > 0) {
        KnownTable *table = table_versions_find(parser->tables, json_node_text(source->db), schema, name, error);
        event->table = table != NULL ? table_versions_current(parser->tables, table, error) : NULL;
        if (event->table == NULL) {
            return false;
        }
    }
    return json_node_count(source->scn, &event->scn, error);
}

static bool read_kind(const JsonNode *op, FeedEventKind *kind, GError **error)
{
    static const char *const OPS[] = {[FEED_INSERT] = "c",
                                      [FEED_UPDATE] = "u",
                                      [FEED_DELETE] = "d",
                                      [FEED_TRUNCATE] = "t",
                                      [FEED_SNAPSHOT_ROW] = "r"};

    for (*kind = FEED_INSERT; *kind < G_N_ELEMENTS(OPS); ++*kind) {
        if (json_node_is(op, OPS[*kind])) {
            return true;
        }
    }
    return error_set(error, ERROR_PROBLEM, "the record has the unknown \"op\" \"%.*s\"",
                     BRIEF_ARGUMENTS(json_node_text(op)));
}

static bool read_position(DebeziumReader *reader, const DebeziumEnvelope *envelope, const DebeziumSource *source,
                          FeedEvent *event, GError **error)
{
    const JsonNode *id, *order;

    event->time_us = read_time_us(json_node_is_set(source->commit_ts_ms) ? source->commit_ts_ms : source->ts_ms);
    if (value_is_word(json_node_text(source->snapshot), "incremental")) {
        error_set(error, ERROR_PROBLEM, "the record belongs to an incremental snapshot, whose rows match no one SCN");
        return error_hint(error, "stop that snapshot; fill the table as of an SCN, and give it \"after_scn\"");
    }
    if (event->kind == FEED_SNAPSHOT_ROW) {
        return json_node_count(source->scn, &event->scn, error);
    }
    if (!JSON_PICK(envelope->transaction, error, JSON_MEMBER("id", &id), JSON_MEMBER("total_order", &order)) ||
        !json_node_count(order, &event->order, error) ||
        !json_node_count(source->commit_scn, &event->commit_scn, error)) {
        return false;
    }
    event->scn = event->commit_scn;
    event->transaction = normal_id(reader, id);
    if (event->transaction.length == 0 || event->order == 0) {
        error_set(error, ERROR_PROBLEM, "the record does not say which transaction it belongs to, and where in it");
        return error_hint(error, "set provide.transaction.metadata=true in the connector" THEN_WRITE_AGAIN);
    }
    return true;
}

static GArray *ignore_schema(void *context G_GNUC_UNUSED, const JsonNode *schema G_GNUC_UNUSED,
                             GError **error G_GNUC_UNUSED)
{
    return g_array_new(FALSE, FALSE, sizeof(TableColumn));
}

/* How many columns the Kafka key names. It need not be JSON, nor the table's key: then it names none. */
static guint read_key(DebeziumReader *reader, Cursor text, const KnownTable *table, uint32_t key[FEED_MAX_COLUMNS])
{
    const JsonNode *value, *schema, *payload;
    guint count = 0;

    if (!json_reader_next(reader->key_json, &text, &value, NULL) || value == NULL ||
        !connect_unwrap(value, &schema, &payload, NULL)) {
        return 0;
    }
    if (schema != NULL) {
        json_reader_schema(reader->key_json, schema, ignore_schema, NULL, NULL);
    }
    for (JSON_CHILDREN(member, payload)) {
        /* The transformation that routes tables to one topic adds this. */
        if (value_starts_with(json_node_name(member), "__dbz__")) {
            continue;
        }
        const int index = known_table_find_column(table, json_node_name(member), count);
        for (guint i = 0; index >= 0 && i < count; i++) {
            if (key[i] == (uint32_t)index) {
                return 0;
            }
        }
        if (index < 0) {
            return 0;
        }
        key[count++] = (uint32_t)index;
    }
    return count;
}

/* See has_snapshot_default() in connect_schema.c. */
static void find_replaced_nulls(RowImages *row, const DebeziumSource *source)
{
    const bool replaces_nulls = json_node_is(source->snapshot, "false");

    for (guint i = 0; replaces_nulls && i < row->table->columns->len; i++) {
        for (ImageSide side = 0; side < IMAGE_COUNT; side++) {
            const JsonNode *node = row->nodes[side][i];
            if (row->values[side][i].kind == VALUE_TEXT &&
                value_equal(&known_table_column(row->table, i)->null_replacement,
                            &(Value){node->text, node->length, VALUE_TEXT})) {
                row->problems[i] = REPLACED_NULL;
            }
        }
    }
}

static bool is_number_string(const JsonNode *node)
{
    uint32_t at = node->kind == JSON_NODE_STRING && node->length > 1 && node->text[0] == '-';

    while (node->kind == JSON_NODE_STRING && at < node->length &&
           (g_ascii_isdigit(node->text[at]) || node->text[at] == '.')) {
        at++;
    }
    return at > 0 && at == node->length;
}

static void check_base64(DebeziumReader *reader, ParserState *parser, TableColumn *column, const JsonNode *node)
{
    bytes_reset(&reader->scratch);
    const bool is_base64 =
        node->kind == JSON_NODE_STRING && oracle_base64_decode(json_node_text(node), reader->scratch);

    if (!is_base64 || (parser->has_number_strings && is_number_string(node))) {
        parser->has_number_strings |= is_number_string(node);
        column->feed.may_be_base64 = false;
        parser->row->table->version = NULL;
    }
}

/* The connector has one decimal.handling.mode. So "42.50" in any column says how to read "1234", which is base64 too.
 */
static void rule_out_base64(DebeziumReader *reader, ParserState *parser)
{
    const RowImages *row = parser->row;

    for (guint i = 0; i < row->table->columns->len; i++) {
        TableColumn *column = known_table_column(row->table, i);
        for (ImageSide side = 0; side < IMAGE_COUNT; side++) {
            if (column->feed.may_be_base64 && row->values[side][i].kind == VALUE_TEXT) {
                check_base64(reader, parser, column, row->nodes[side][i]);
            }
        }
    }
}

static KnownTable *find_table(ParserState *parser, GArray *columns, const DebeziumSource *source, GError **error)
{
    KnownTable *table = table_versions_find(parser->tables, json_node_text(source->db), json_node_text(source->schema),
                                            json_node_text(source->table), error);

    return table != NULL && known_table_declare(table, columns, columns != NULL, error) ? table : NULL;
}

/* `columns` is NULL without a schema. */
static bool read_change(DebeziumReader *reader, ParserState *parser, GArray *columns, const DebeziumEnvelope *envelope,
                        const DebeziumSource *source, FeedEvent *event, GError **error)
{
    RowImages *row = parser->row;
    uint32_t key[FEED_MAX_COLUMNS];

    if (!read_kind(envelope->op, &event->kind, error) || !read_position(reader, envelope, source, event, error)) {
        return false;
    }
    KnownTable *table = find_table(parser, columns, source, error);
    if (table == NULL || !row_images_read(row, table, event->kind, envelope->before, envelope->after, error)) {
        return false;
    }
    find_replaced_nulls(row, source);
    const bool had_number_strings = parser->has_number_strings;
    rule_out_base64(reader, parser);
    if (parser->has_number_strings != had_number_strings) {
        rule_out_base64(reader, parser);
    }
    if (event->kind != FEED_TRUNCATE) {
        known_table_set_key(table, key, read_key(reader, parser->key, table, key));
    }
    event->row_id = json_node_text(source->row_id);
    return row_images_finish(row, event, error);
}

/* A tombstone, a heartbeat, the DDL of a snapshot, or the connector's own schema history, which repeats the DDL. */
static bool has_no_event(const JsonNode *payload, const DebeziumEnvelope *envelope, const DebeziumSource *source)
{
    const bool is_heartbeat = json_node_is_set(envelope->ts_ms) && payload->node_count == 2;
    const bool is_in_snapshot =
        json_node_is_set(source->snapshot) && !value_is_word(json_node_text(source->snapshot), "false");

    return payload->kind == JSON_NODE_NULL || is_heartbeat ||
           (envelope->ddl->kind != JSON_NODE_MISSING &&
            (is_in_snapshot || envelope->position->kind == JSON_NODE_OBJECT));
}

static bool read_record(void *own, ParserState *parser, const JsonNode *object, GError **error)
{
    const JsonNode *schema, *payload;
    DebeziumEnvelope envelope;
    DebeziumSource source;
    GArray *columns = NULL;
    FeedEvent event = {0};
    bool is_read = false;

    if (!connect_unwrap(object, &schema, &payload, error) || !pick_envelope(payload, &envelope, &source, error)) {
        return false;
    }
    if (schema != NULL) {
        columns = json_reader_schema(parser->json, schema, connect_schema_read, parser->tables, error);
        if (columns == NULL) {
            return false;
        }
    }
    const bool has_source = envelope.source->kind == JSON_NODE_OBJECT;
    if (has_source && json_node_is_set(envelope.op)) {
        is_read = read_change(own, parser, columns != NULL && columns->len > 0 ? columns : NULL, &envelope, &source,
                              &event, error);
    } else if (json_node_is(envelope.status, "BEGIN") || json_node_is(envelope.status, "END")) {
        is_read = read_mark(own, &envelope, &event, error);
    } else if (has_no_event(payload, &envelope, &source)) {
        return true;
    } else if (json_node_is_set(envelope.ddl) && (has_source || json_node_is_set(envelope.database_name))) {
        is_read = read_ddl(parser, &envelope, &source, &event, error);
    } else {
        error_set(error, ERROR_PROBLEM, "the record lacks \"op\" and \"source\", and is no other record of Debezium");
        error_hint(error, "remove the transformation ExtractNewRecordState from the connector" THEN_WRITE_AGAIN);
    }
    return is_read && parser->visit(parser->context, &event, error);
}

const FeedFormat DEBEZIUM_FORMAT = {
    .name = "debezium",
    .schema_name = CONNECT_SCHEMA_NAME,
    .schema_depth = CONNECT_SCHEMA_DEPTH,
    .image_rules = &IMAGE_RULES,
    .json_hint = "set value.converter=org.apache.kafka.connect.json.JsonConverter in the connector",
    .open = open_reader,
    .close = close_reader,
    .read = read_record,
};
