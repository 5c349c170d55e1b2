/* With "message": 1, a message holds a whole transaction, and has no begin or commit. If that has one change, it looks
 * like a part of a transaction whose begin was left out or lost. Until the feed has shown which it writes, such a
 * transaction therefore ends only when a message of another one follows. */
#include "ingest/format/openlogreplicator.h"

#include "ingest/format/olr_columns.h"
#include "ingest/format/oracle_text.h"

enum {
    COLUMNS_DEPTH = 4, /* the message, "payload", a change, and its "schema" */
    SCN_MAX_HEX_DIGITS = 16
};

typedef enum {
    MESSAGES_UNKNOWN,
    MESSAGES_MARKED, /* by begin and commit */
    MESSAGES_WHOLE,
} MessageStyle;

typedef struct {
    MessageStyle style;
    FeedEvent last_end; /* of the last message that was read as a whole transaction */
    GString *last_xid;
    bool is_end_delayed;
} OlrReader;

typedef struct {
    const JsonNode *payload;
    const JsonNode *database;
    bool has_time;
    FeedEvent event; /* what all its events share */
} OlrHeader;

static void *open_reader(void)
{
    OlrReader *reader = g_new0(OlrReader, 1);

    reader->last_xid = g_string_new(NULL);
    return reader;
}

static void close_reader(void *own)
{
    g_string_free(((OlrReader *)own)->last_xid, TRUE);
    g_free(own);
}

static bool read_hex_scn(const JsonNode *member, uint64_t *scn, GError **error)
{
    const Value text = json_node_text(member);
    bool is_hex = value_starts_with(text, "0x") && text.length > 2 && text.length <= 2 + SCN_MAX_HEX_DIGITS;

    for (uint32_t i = 2; is_hex && i < text.length; i++) {
        is_hex = g_ascii_isxdigit(text.text[i]);
        *scn = *scn << 4 | (uint64_t)g_ascii_xdigit_value(text.text[i]);
    }
    return is_hex || error_set(error, ERROR_PROBLEM, "the record's \"scns\" is not a hexadecimal number");
}

/* It only serves to measure lag. So the unit of a count may be guessed, and a time that cannot be read is 0. */
static int64_t read_commit_time(const JsonNode *member)
{
    const int64_t most_seconds = 100000000000;
    int64_t seconds = 0;
    OracleTime time;

    if (!json_node_integer(member, &seconds)) {
        /* With "timestamp": 9 there is a Z before the fraction, which is always zero. */
        Value text = json_node_text(member);
        text.length = MIN(text.length, (uint32_t)strlen("YYYY-MM-DD HH:MM:SS"));
        seconds = oracle_time_read(PB__FEED_FORMAT__OPENLOGREPLICATOR, text, &time) ? oracle_time_seconds(&time) : 0;
    }
    while (seconds > most_seconds) {
        seconds /= 1000;
    }
    return MAX(seconds, 0) * G_USEC_PER_SEC;
}

static bool read_header(const JsonNode *object, OlrHeader *header, GError **error)
{
    const JsonNode *scn, *scns, *tm, *tms, *c_scn, *c_idx, *xid, *xidn;

    if (!JSON_PICK(object, error, JSON_MEMBER("c_scn", &c_scn), JSON_MEMBER("c_idx", &c_idx), JSON_MEMBER("xid", &xid),
                   JSON_MEMBER("payload", &header->payload), JSON_MEMBER("scn", &scn), JSON_MEMBER("tms", &tms),
                   JSON_MEMBER("db", &header->database), JSON_MEMBER("scns", &scns), JSON_MEMBER("tm", &tm),
                   JSON_MEMBER("xidn", &xidn))) {
        return false;
    }
    if (header->payload->kind != JSON_NODE_ARRAY || !json_node_is_set(c_scn) || !json_node_is_set(c_idx)) {
        error_set(error, ERROR_PROBLEM, "the record lacks \"c_scn\", \"c_idx\" or the array \"payload\"");
        return error_hint(error, "use OpenLogReplicator 1.9.0 with \"type\": \"json\" in its \"format\"");
    }
    const JsonNode *time = json_node_is_set(tm) ? tm : tms;
    header->has_time = json_node_is_set(time);
    header->event.time_us = header->has_time ? read_commit_time(time) : 0;
    header->event.transaction = json_node_text(json_node_is_set(xid) ? xid : xidn);
    return json_node_count(c_scn, &header->event.scn, error) && json_node_count(c_idx, &header->event.order, error) &&
           (json_node_is_set(scns) ? read_hex_scn(scns, &header->event.least_scn, error)
                                   : json_node_count(scn, &header->event.least_scn, error));
}

typedef struct {
    const JsonNode *op, *schema, *before, *after, *rid, *sql;
    const JsonNode *owner, *table, *columns; /* of `schema` */
} OlrChange;

static bool pick_change(const JsonNode *item, OlrChange *change, GError **error)
{
    return JSON_PICK(item, error, JSON_MEMBER("op", &change->op), JSON_MEMBER("schema", &change->schema),
                     JSON_MEMBER("after", &change->after), JSON_MEMBER("before", &change->before),
                     JSON_MEMBER("rid", &change->rid), JSON_MEMBER("sql", &change->sql)) &&
           JSON_PICK(change->schema, error, JSON_MEMBER("owner", &change->owner), JSON_MEMBER("table", &change->table),
                     JSON_MEMBER("columns", &change->columns));
}

static bool has_column_list(const OlrChange *change)
{
    return change->columns->kind == JSON_NODE_CACHED ||
           (change->columns->kind == JSON_NODE_ARRAY && change->columns->node_count > 1);
}

/* A list that came only once holds until DDL, or until a change shows that it is out of date. */
static KnownTable *find_table(ParserState *parser, const OlrHeader *header, const OlrChange *change, GError **error)
{
    KnownTable *table = table_versions_find(parser->tables, json_node_text(header->database),
                                            json_node_text(change->owner), json_node_text(change->table), error);
    if (table == NULL) {
        return NULL;
    }
    GArray *columns = table->declared;
    if (has_column_list(change)) {
        columns = json_reader_schema(parser->json, change->columns, olr_columns_read, parser->tables, error);
        if (columns == NULL) {
            return NULL;
        }
    } else if (columns != NULL &&
               (json_node_is(change->op, "ddl") || !row_images_fit(parser->row, table, change->before) ||
                !row_images_fit(parser->row, table, change->after))) {
        columns = NULL;
    }
    return known_table_declare(table, columns, columns != NULL, error) ? table : NULL;
}

/* That is what it calls a table which its dictionary lacks. */
static bool is_unknown_table(const OlrChange *change)
{
    const Value name = json_node_text(change->table);
    const JsonNode *image = json_node_is_set(change->after) ? change->after : change->before;

    return value_starts_with(name, "OBJ_") && !has_column_list(change) &&
           (!json_node_is_set(change->owner) ||
            (image->node_count > 1 && value_starts_with(json_node_name(image + 1), "COL_")));
}

static bool read_ddl(ParserState *parser, const OlrHeader *header, const OlrChange *change, FeedEvent *event,
                     GError **error)
{
    event->statement = json_node_text(change->sql);
    if (event->statement.length == 0) {
        return error_set(error, ERROR_PROBLEM, "the record's DDL lacks the statement, \"sql\"");
    }
    if (!json_node_is_set(change->owner)) {
        return true;
    }
    KnownTable *table = find_table(parser, header, change, error);
    event->table = table != NULL ? table_versions_current(parser->tables, table, error) : NULL;
    return event->table != NULL;
}

static bool read_row(ParserState *parser, const OlrHeader *header, const OlrChange *change, FeedEvent *event,
                     GError **error)
{
    if (is_unknown_table(change)) {
        error_set(error, ERROR_PROBLEM, "OpenLogReplicator does not know the name and columns of the table %.*s",
                  BRIEF_ARGUMENTS(json_node_text(change->table)));
        return error_hint(error, "take 2, which turns its dictionary off, out of its source's \"flags\"");
    }
    KnownTable *table = find_table(parser, header, change, error);
    if (table == NULL || !row_images_read(parser->row, table, event->kind, change->before, change->after, error)) {
        return false;
    }
    olr_columns_fill_gaps(parser->row);
    event->row_id = json_node_text(change->rid);
    return row_images_finish(parser->row, event, error);
}

static bool read_kind(const JsonNode *op, FeedEventKind *kind, GError **error)
{
    static const char *const OPS[] = {[FEED_BEGIN] = "begin", [FEED_END] = "commit", [FEED_INSERT] = "c",
                                      [FEED_UPDATE] = "u",    [FEED_DELETE] = "d",   [FEED_DDL] = "ddl"};

    for (*kind = 0; *kind < G_N_ELEMENTS(OPS); ++*kind) {
        if (OPS[*kind] != NULL && json_node_is(op, OPS[*kind])) {
            return true;
        }
    }
    return error_set(error, ERROR_PROBLEM, "the record has the unknown \"op\" \"%.*s\"",
                     BRIEF_ARGUMENTS(json_node_text(op)));
}

static bool read_item(ParserState *parser, const OlrHeader *header, const JsonNode *item, GError **error)
{
    FeedEvent event = header->event;
    OlrChange change;

    if (!pick_change(item, &change, error)) {
        return false;
    }
    if (json_node_is(change.op, "chkpt")) {
        return true;
    }
    if (!read_kind(change.op, &event.kind, error)) {
        return false;
    }
    if (event.kind == FEED_END) {
        event.commit_scn = event.least_scn;
    } else if (event.kind != FEED_BEGIN &&
               !(event.kind == FEED_DDL ? read_ddl : read_row)(parser, header, &change, &event, error)) {
        return false;
    }
    return parser->visit(parser->context, &event, error);
}

static bool read_items(ParserState *parser, const OlrHeader *header, GError **error)
{
    for (JSON_CHILDREN(item, header->payload)) {
        if (!read_item(parser, header, item, error)) {
            return false;
        }
    }
    return true;
}

static bool count_items(const JsonNode *payload, size_t *marks, size_t *changes, GError **error)
{
    for (JSON_CHILDREN(item, payload)) {
        const JsonNode *op;
        if (!JSON_PICK(item, error, JSON_MEMBER("op", &op))) {
            return false;
        }
        if (json_node_is(op, "begin") || json_node_is(op, "commit")) {
            ++*marks;
        } else if (!json_node_is(op, "chkpt")) {
            ++*changes;
        }
    }
    return true;
}

static bool continues_last(const OlrReader *reader, const OlrHeader *header)
{
    return header->event.scn == reader->last_end.scn && header->event.order > reader->last_end.order &&
           value_equal(&header->event.transaction, &reader->last_end.transaction);
}

static bool end_delayed(OlrReader *reader, ParserState *parser, const OlrHeader *next, GError **error)
{
    FeedEvent end = reader->last_end;

    reader->is_end_delayed = false;
    end.lacks_begin = continues_last(reader, next);
    if (end.lacks_begin) {
        reader->style = MESSAGES_MARKED;
    }
    return parser->visit(parser->context, &end, error);
}

static bool read_whole(OlrReader *reader, ParserState *parser, const OlrHeader *header, GError **error)
{
    FeedEvent begin = header->event;

    if (continues_last(reader, header)) {
        error_set(error, ERROR_PROBLEM, "the transaction %.*s has several messages, but no begin and commit",
                  BRIEF_ARGUMENTS(begin.transaction));
        return error_hint(error, "set \"message\": 0 in OpenLogReplicator's \"format\"");
    }
    begin.kind = FEED_BEGIN;
    begin.is_assumed = reader->style == MESSAGES_UNKNOWN;
    if (!parser->visit(parser->context, &begin, error) || !read_items(parser, header, error)) {
        return false;
    }
    g_string_append_len(g_string_truncate(reader->last_xid, 0), begin.transaction.text, begin.transaction.length);
    reader->last_end = begin;
    reader->last_end.kind = FEED_END;
    reader->last_end.transaction.text = reader->last_xid->str;
    reader->is_end_delayed = reader->style == MESSAGES_UNKNOWN;
    return reader->is_end_delayed || parser->visit(parser->context, &reader->last_end, error);
}

static bool read_message(void *own, ParserState *parser, const JsonNode *object, GError **error)
{
    OlrReader *reader = own;
    OlrHeader header = {0};
    size_t marks = 0;
    size_t changes = 0;

    if (!read_header(object, &header, error) || !count_items(header.payload, &marks, &changes, error)) {
        return false;
    }
    if (marks + changes > 0 && header.event.transaction.length == 0) {
        return error_set(error, ERROR_PROBLEM, "the record lacks \"xid\", the ID of its transaction");
    }
    /* The same message again says nothing about what follows it. */
    if (reader->is_end_delayed && header.event.order == reader->last_end.order &&
        value_equal(&header.event.transaction, &reader->last_end.transaction)) {
        return true;
    }
    if (reader->is_end_delayed && !end_delayed(reader, parser, &header, error)) {
        return false;
    }
    if (marks > 0 || changes > 1) {
        reader->style = marks > 0 ? MESSAGES_MARKED : MESSAGES_WHOLE;
    }
    /* A whole transaction's message always has an SCN and a time. */
    const bool is_whole = changes > 1 ? marks == 0
                                      : changes == 1 && reader->style != MESSAGES_MARKED &&
                                            header.event.least_scn != 0 && header.has_time;
    return is_whole ? read_whole(reader, parser, &header, error) : read_items(parser, &header, error);
}

const FeedFormat OPENLOGREPLICATOR_FORMAT = {
    .name = "openlogreplicator",
    .schema_name = "columns",
    .schema_depth = COLUMNS_DEPTH,
    .image_rules = &OLR_IMAGE_RULES,
    .json_hint = "set \"type\": \"json\" in OpenLogReplicator's \"format\"; its protobuf format rounds numbers",
    .open = open_reader,
    .close = close_reader,
    .read = read_message,
};
