#include "ingest/format/goldengate.h"

#include "ingest/format/connect_schema.h"
#include "ingest/format/goldengate_connect.h"
#include "ingest/format/oracle_text.h"

#define TEMPLATE_HINT                                                                                             \
    "set gg.handler.NAME.format.metaColumnsTemplate=${objectname[table]},${optype[op_type]},${timestamp[op_ts]}," \
    "${position[pos]},${primarykeycolumns[primary_keys]},${alltokens[tokens]}"

enum {
    OFFSET_DIGITS = 10, /* the last of `pos` */
    POSITION_MAX_DIGITS = OFFSET_DIGITS + 19,
    NAME_MAX_PARTS = 3
};

/* In the order of the trail's own numbers. */
typedef enum {
    PLACE_BEGIN,
    PLACE_MIDDLE,
    PLACE_END,
    PLACE_WHOLE,
    PLACE_COUNT
} TransactionPlace;

typedef struct {
    const JsonNode *table, *op_type, *op_ts, *pos, *primary_keys, *tokens, *before, *after;
    const JsonNode *txind, *csn, *txid; /* NULL if it lacks them */
} GoldenGateRecord;

static const ImageRules IMAGE_RULES = {.is_internal = goldengate_connect_is_flag};

static void pick_tokens(const JsonNode *object, GoldenGateRecord *record)
{
    for (JSON_CHILDREN(member, object)) {
        const Value name = json_node_name(member);
        if (json_node_text(member).length == 0) {
            continue;
        }
        if (value_is_word(name, "txind")) {
            record->txind = member;
        } else if (value_is_word(name, "csn")) {
            record->csn = member;
        } else if (value_is_word(name, "txid") || (record->txid == NULL && value_is_word(name, "xid"))) {
            record->txid = member;
        }
    }
}

static bool pick_record(const JsonNode *payload, GoldenGateRecord *record, GError **error)
{
    if (!JSON_PICK(payload, error, JSON_MEMBER("table", &record->table), JSON_MEMBER("op_type", &record->op_type),
                   JSON_MEMBER("op_ts", &record->op_ts), JSON_MEMBER("pos", &record->pos),
                   JSON_MEMBER("primary_keys", &record->primary_keys), JSON_MEMBER("tokens", &record->tokens),
                   JSON_MEMBER("before", &record->before), JSON_MEMBER("after", &record->after))) {
        return false;
    }
    const char *lacking = !json_node_is_set(record->table)     ? "table"
                          : !json_node_is_set(record->op_type) ? "op_type"
                                                               : "pos";
    if (!json_node_is_set(record->table) || !json_node_is_set(record->op_type) || !json_node_is_set(record->pos)) {
        error_set(error, ERROR_PROBLEM, "the record lacks \"%s\"", lacking);
        return error_hint(error, TEMPLATE_HINT);
    }
    pick_tokens(payload, record);
    pick_tokens(record->tokens, record);
    return true;
}

static bool read_place(const JsonNode *txind, TransactionPlace *place, GError **error)
{
    static const char *const SPELLINGS[PLACE_COUNT][2] = {
        {"BEGIN", "0"}, {"MIDDLE", "1"}, {"END", "2"}, {"WHOLE", "3"}};

    for (*place = 0; txind != NULL && *place < PLACE_COUNT; ++*place) {
        if (value_is_word(json_node_text(txind), SPELLINGS[*place][0]) || json_node_is(txind, SPELLINGS[*place][1])) {
            return true;
        }
    }
    error_set(error, ERROR_PROBLEM, "the record does not say where its transaction begins and ends: the token txind %s",
              txind == NULL ? "is missing" : "is not BEGIN, MIDDLE, END or WHOLE");
    error_hint(error, "add this to each TABLE of the Extract: TOKENS(txid=@GETENV('transaction','xid'), "
                      "csn=@GETENV('transaction','csn'), txind=@GETENV('GGHEADER','TRANSACTIONINDICATOR'))");
    error_hint(error, "set gg.handler.NAME.format.includeTokens=true in the handler; with a "
                      "metaColumnsTemplate, add ${alltokens[tokens]} to that");
    return error_hint(error, "records that are already in the trail do not get the tokens: extract them again");
}

static bool read_kind(const JsonNode *op_type, FeedEventKind *kind, GError **error)
{
    static const char *const SPELLINGS[][2] = {[FEED_INSERT] = {"I", "INSERT"},
                                               [FEED_UPDATE] = {"U", "UPDATE"},
                                               [FEED_DELETE] = {"D", "DELETE"},
                                               [FEED_TRUNCATE] = {"T", "TRUNCATE"}};
    const Value text = json_node_text(op_type);

    for (*kind = FEED_INSERT; *kind < G_N_ELEMENTS(SPELLINGS); ++*kind) {
        if (value_is_word(text, SPELLINGS[*kind][0]) || value_is_word(text, SPELLINGS[*kind][1])) {
            return true;
        }
    }
    error_set(error, ERROR_PROBLEM, "the record's \"op_type\" is \"%.*s\", not I, U, D or T", BRIEF_ARGUMENTS(text));
    return error_hint(error, "remove insertOpKey, updateOpKey, deleteOpKey and truncateOpKey from the handler");
}

static bool read_position(const JsonNode *pos, FeedEvent *event, GError **error)
{
    const Value text = json_node_text(pos);
    bool is_valid = text.length > 0 && text.length <= POSITION_MAX_DIGITS;

    for (uint32_t i = 0; is_valid && i < text.length; i++) {
        uint64_t *part = text.length - i > OFFSET_DIGITS ? &event->order_high : &event->order;
        is_valid = g_ascii_isdigit(text.text[i]);
        *part = *part * 10 + (uint64_t)(text.text[i] - '0');
    }
    if (!is_valid) {
        error_set(error, ERROR_PROBLEM, "the record's \"pos\" is \"%.*s\", which is no place in a trail",
                  BRIEF_ARGUMENTS(text));
        error_hint(error, "keep the rows of an initial load out of the feed; fill the copy as of an SCN, and set "
                          "\"after_scn\"");
    }
    return is_valid;
}

/* It only serves to measure lag, so a time that cannot be read is 0. */
static int64_t read_time_us(const JsonNode *op_ts)
{
    OracleTime time;

    if (!oracle_time_read(PB__FEED_FORMAT__GOLDENGATE, json_node_text(op_ts), &time) || time.date.year < 1970 ||
        time.date.year > 9999) {
        return 0;
    }
    return oracle_time_seconds(&time) * G_USEC_PER_SEC + time.nanosecond / 1000;
}

/* Takes one part of a dotted name, and the dot after it. */
static Value take_part(Cursor *name)
{
    const bool is_quoted = *name->at == '"';

    cursor_take(name, is_quoted);
    const uint8_t *end = memchr(name->at, is_quoted ? '"' : '.', cursor_left(name));
    const Cursor part = cursor_take(name, end != NULL ? (size_t)(end - name->at) : cursor_left(name));
    if ((is_quoted && cursor_u8(name) != '"') ||
        (cursor_left(name) > 0 && (cursor_u8(name) != '.' || cursor_left(name) == 0))) {
        cursor_fail(name);
    }
    return (Value){(const char *)part.at, (uint32_t)cursor_left(&part), VALUE_TEXT};
}

static KnownTable *find_table(ParserState *parser, const JsonNode *member, GError **error)
{
    const Value text = json_node_text(member);
    Cursor name = cursor_over(text.text, text.length);
    Value parts[1 + NAME_MAX_PARTS] = {{"", 0, VALUE_TEXT}}; /* the first stands in for a missing catalog */
    size_t last = 0;

    while (last < NAME_MAX_PARTS && cursor_left(&name) > 0) {
        parts[++last] = take_part(&name);
    }
    if (last < 2 || name.failed || cursor_left(&name) > 0) {
        error_set(error, ERROR_PROBLEM, "the record's \"table\" is \"%.*s\", not SCHEMA.TABLE or CATALOG.SCHEMA.TABLE",
                  BRIEF_ARGUMENTS(text));
        error_hint(error, TEMPLATE_HINT);
        return NULL;
    }
    return table_versions_find(parser->tables, parts[last - 2], parts[last - 1], parts[last], error);
}

static bool read_key(RowImages *row, KnownTable *table, const JsonNode *names, GError **error)
{
    uint32_t key[FEED_MAX_COLUMNS];
    bool is_in_key[FEED_MAX_COLUMNS] = {false};
    guint count = 0;

    for (JSON_CHILDREN(name, names)) {
        const int index = row_images_column(row, table, json_node_text(name), count, error);
        if (index < 0) {
            return false;
        }
        if (!is_in_key[index]) {
            is_in_key[index] = true;
            key[count++] = (uint32_t)index;
        }
    }
    known_table_set_key(table, key, count);
    return true;
}

static bool read_change(ParserState *parser, const JsonNode *schema, const GoldenGateRecord *record, FeedEvent *event,
                        GError **error)
{
    GArray *columns = schema != NULL
                          ? json_reader_schema(parser->json, schema, goldengate_connect_schema, parser->tables, error)
                          : NULL;
    KnownTable *table = schema == NULL || columns != NULL ? find_table(parser, record->table, error) : NULL;

    if (table == NULL || !known_table_declare(table, columns, false, error)) {
        return false;
    }
    if (event->kind != FEED_TRUNCATE && record->before->kind == JSON_NODE_MISSING &&
        record->after->kind == JSON_NODE_MISSING) {
        error_set(error, ERROR_PROBLEM, "the record has neither \"before\" nor \"after\"");
        return error_hint(error, "set gg.handler.NAME.format=json without flatten=true; in the Kafka Connect handler, "
                                 "set gg.handler.NAME.messageFormatting=op");
    }
    if (!row_images_read(parser->row, table, event->kind, record->before, record->after, error)) {
        return false;
    }
    if (event->kind == FEED_UPDATE || event->kind == FEED_DELETE) {
        goldengate_connect_find_missing(parser->row, record->before, record->after);
    }
    return (record->primary_keys->kind != JSON_NODE_ARRAY ||
            read_key(parser->row, table, record->primary_keys, error)) &&
           row_images_finish(parser->row, event, error);
}

static bool visit_mark(ParserState *parser, FeedEvent mark, FeedEventKind kind, GError **error)
{
    mark.kind = kind;
    return parser->visit(parser->context, &mark, error);
}

static bool read_record(void *own G_GNUC_UNUSED, ParserState *parser, const JsonNode *object, GError **error)
{
    const JsonNode *schema, *payload;
    GoldenGateRecord record = {0};
    TransactionPlace place = PLACE_WHOLE;
    FeedEvent mark = {0};

    if (!connect_unwrap(object, &schema, &payload, error)) {
        return false;
    }
    if (payload->kind == JSON_NODE_NULL) {
        return true;
    }
    if (!pick_record(payload, &record, error) || !read_position(record.pos, &mark, error) ||
        !read_place(record.txind, &place, error) ||
        (record.csn != NULL && !json_node_count(record.csn, &mark.scn, error))) {
        return false;
    }
    mark.commit_scn = mark.scn;
    mark.time_us = read_time_us(record.op_ts);
    mark.transaction = record.txid != NULL ? json_node_text(record.txid) : (Value){"", 0, VALUE_TEXT};
    FeedEvent change = mark;
    if (!read_kind(record.op_type, &change.kind, error) || !read_change(parser, schema, &record, &change, error)) {
        return false;
    }
    return ((place != PLACE_BEGIN && place != PLACE_WHOLE) || visit_mark(parser, mark, FEED_BEGIN, error)) &&
           parser->visit(parser->context, &change, error) &&
           ((place != PLACE_END && place != PLACE_WHOLE) || visit_mark(parser, mark, FEED_END, error));
}

const FeedFormat GOLDENGATE_FORMAT = {
    .name = "goldengate",
    .schema_name = CONNECT_SCHEMA_NAME,
    .schema_depth = CONNECT_SCHEMA_DEPTH,
    .image_rules = &IMAGE_RULES,
    .json_hint = "set gg.handler.NAME.format=json and gg.handler.NAME.format.encoding=UTF-8 in the handler",
    .read = read_record,
};
