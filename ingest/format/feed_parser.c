#include "ingest/format/feed_parser.h"

#include "ingest/format/connect_schema.h"
#include "ingest/format/debezium.h"
#include "ingest/format/goldengate.h"
#include "ingest/format/olr_repair.h"
#include "ingest/format/openlogreplicator.h"

static const FeedFormat *const FORMATS[] = {[PB__FEED_FORMAT__OPENLOGREPLICATOR] = &OPENLOGREPLICATOR_FORMAT,
                                            [PB__FEED_FORMAT__DEBEZIUM] = &DEBEZIUM_FORMAT,
                                            [PB__FEED_FORMAT__GOLDENGATE] = &GOLDENGATE_FORMAT};

struct FeedParser {
    const FeedFormat *format;
    void *own;
    ParserState state;
};

FeedParser *feed_parser_new(Pb__FeedFormat format)
{
    FeedParser *parser = g_new0(FeedParser, 1);

    parser->format = FORMATS[format];
    parser->own = parser->format->open != NULL ? parser->format->open() : NULL;
    parser->state.json = json_reader_new(parser->format->schema_name, parser->format->schema_depth);
    parser->state.tables = table_versions_new();
    parser->state.row = row_images_new(parser->format->image_rules, parser->state.tables);
    return parser;
}

void feed_parser_free(FeedParser *parser)
{
    if (parser->own != NULL) {
        parser->format->close(parser->own);
    }
    row_images_free(parser->state.row);
    table_versions_free(parser->state.tables);
    json_reader_free(parser->state.json);
    g_free(parser);
}

bool feed_parser_has_number_strings(const FeedParser *parser)
{
    return parser->state.has_number_strings;
}

void feed_parser_expect_number_strings(FeedParser *parser)
{
    parser->state.has_number_strings = true;
}

const FeedTable *feed_parser_table(const FeedParser *parser, uint32_t id)
{
    return table_versions_get(parser->state.tables, id);
}

/* NULL if it has no member that only one format has. */
static const FeedFormat *recognise(const JsonNode *object)
{
    const JsonNode *schema, *payload, *c_scn, *op_type, *source, *event_count;

    if (!connect_unwrap(object, &schema, &payload, NULL) || !JSON_PICK(object, NULL, JSON_MEMBER("c_scn", &c_scn)) ||
        !JSON_PICK(payload, NULL, JSON_MEMBER("op_type", &op_type), JSON_MEMBER("source", &source),
                   JSON_MEMBER("event_count", &event_count))) {
        return NULL;
    }
    if (json_node_is_set(c_scn) || json_node_is_set(op_type)) {
        return json_node_is_set(c_scn) ? &OPENLOGREPLICATOR_FORMAT : &GOLDENGATE_FORMAT;
    }
    return source->kind == JSON_NODE_OBJECT || event_count->kind != JSON_NODE_MISSING ? &DEBEZIUM_FORMAT : NULL;
}

static bool read_value(FeedParser *parser, const JsonNode *value, GError **error)
{
    if (value->kind == JSON_NODE_NULL) {
        return true;
    }
    if (value->kind != JSON_NODE_OBJECT) {
        error_set(error, ERROR_PROBLEM, "the record is not a JSON object");
        return error_hint(error, "a feed has one object after another, without an array or commas around them");
    }
    if (parser->format->read(parser->own, &parser->state, value, error)) {
        return true;
    }
    const FeedFormat *actual = recognise(value);
    if (actual != NULL && actual != parser->format) {
        g_clear_error(error);
        error_set(error, ERROR_PROBLEM, "the record is in the format %s, not %s", actual->name, parser->format->name);
        error_hint(error, "set the feed's \"format\" to %s, or keep such records out of this feed", actual->name);
    }
    return false;
}

static bool fail_json(const FeedParser *parser, Cursor record, GError **error)
{
    const bool is_binary = !g_utf8_validate_len((const char *)record.at, cursor_left(&record), NULL);

    if (cursor_u8(&record) != '{' && is_binary) {
        error_hint(error, "%s", parser->format->json_hint);
    }
    return false;
}

bool feed_parser_read(FeedParser *parser, Cursor value, Cursor key, FeedEventVisitor visit, void *context,
                      GError **error)
{
    g_autoptr(GString) repaired = NULL;
    const bool may_repair = parser->format == &OPENLOGREPLICATOR_FORMAT;

    if (cursor_left(&value) > FEED_MAX_RECORD_BYTES) {
        return error_set(error, ERROR_PROBLEM, "the record is larger than %d MB", FEED_MAX_RECORD_BYTES >> 20);
    }
    parser->state.key = key;
    parser->state.visit = visit;
    parser->state.context = context;
    if (may_repair && olr_has_decimal_escapes(value)) {
        repaired = olr_repair(value);
        value = cursor_over(repaired->str, repaired->len);
    }
    for (;;) {
        const Cursor rest = value;
        const JsonNode *node = NULL;
        if (json_reader_next(parser->state.json, &value, &node, error)) {
            if (node == NULL || !read_value(parser, node, error)) {
                return node == NULL;
            }
        } else if (may_repair && repaired == NULL) {
            g_clear_error(error);
            repaired = olr_repair(rest);
            value = cursor_over(repaired->str, repaired->len);
        } else {
            return fail_json(parser, rest, error);
        }
    }
}
