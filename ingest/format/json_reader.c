#include "ingest/format/json_reader.h"

#include "ingest/format/feed_limits.h"

#include <yajl/yajl_parse.h>

enum {
    /* A schema that starts later than this is parsed each time. Otherwise each value of a long run would be searched
     * to the end of the run. */
    SCHEMA_SEARCH_BYTES = 2048,
    CACHE_MAX_BYTES = 16 << 20,
    KEPT_NODES = 1 << 16,
    STRING_BLOCK_BYTES = 1000,
    ESCAPE_BYTES = sizeof "\\u0000" - 1
};

/* No complete array or object starts with another, so a schema can be found without knowing where it ends. */
typedef struct {
    GArray *result;
    size_t length;
    char text[];
} CachedSchema;

struct JsonReader {
    char *quoted_schema_name;
    unsigned schema_depth;
    GTree *cache; /* a set of CachedSchema */
    size_t cache_bytes;

    JsonNode *nodes;
    uint32_t node_count;
    uint32_t node_capacity;
    GStringChunk *strings;

    yajl_handle yajl;
    Cursor piece; /* what yajl is reading */
    uint32_t open_nodes[FEED_MAX_NESTING];
    unsigned depth;
    Value name; /* of the next node */
    GError *failure;
};

static const Value NO_NAME = {"", 0, VALUE_TEXT};

static int compare_input(const void *schema, const void *input)
{
    const CachedSchema *cached = schema;
    const Cursor *rest = input;
    const int order = memcmp(rest->at, cached->text, MIN(cursor_left(rest), cached->length));

    return order == 0 && cursor_left(rest) < cached->length ? -1 : order;
}

static int compare_schemas(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    const CachedSchema *schema = left;
    const Cursor text = cursor_over(schema->text, schema->length);

    return compare_input(right, &text);
}

static void free_schema(void *schema)
{
    g_array_unref(((CachedSchema *)schema)->result);
    g_free(schema);
}

JsonReader *json_reader_new(const char *schema_name, unsigned schema_depth)
{
    JsonReader *reader = g_new0(JsonReader, 1);

    reader->quoted_schema_name = g_strdup_printf("\"%s\"", schema_name);
    reader->schema_depth = schema_depth;
    reader->cache = g_tree_new_full(compare_schemas, NULL, free_schema, NULL);
    reader->strings = g_string_chunk_new(STRING_BLOCK_BYTES);
    return reader;
}

void json_reader_free(JsonReader *reader)
{
    g_free(reader->quoted_schema_name);
    g_tree_unref(reader->cache);
    g_free(reader->nodes);
    g_string_chunk_free(reader->strings);
    g_free(reader);
}

static bool grow_nodes(JsonReader *reader)
{
    if (reader->node_count == FEED_MAX_JSON_VALUES) {
        error_set(&reader->failure, ERROR_PROBLEM, "the record has an object or array with more than %d values in it",
                  FEED_MAX_JSON_VALUES);
        return error_hint(&reader->failure,
                          "write one record for each change; in OpenLogReplicator's format, set \"message\": 0");
    }
    reader->node_capacity = MIN(reader->node_capacity * 2 + 64, FEED_MAX_JSON_VALUES);
    reader->nodes = g_renew(JsonNode, reader->nodes, reader->node_capacity);
    return true;
}

static inline int add_node(JsonReader *reader, JsonKind kind, const char *text, size_t length)
{
    if (G_UNLIKELY(reader->node_count == reader->node_capacity) && !grow_nodes(reader)) {
        return false;
    }
    reader->nodes[reader->node_count++] = (JsonNode){.text = text,
                                                     .name = reader->name.text,
                                                     .length = (uint32_t)length,
                                                     .name_length = reader->name.length,
                                                     .node_count = 1,
                                                     .kind = kind};
    reader->name = NO_NAME;
    return true;
}

/* yajl gives a string with escapes in a buffer that it uses again. */
static inline const char *keep(JsonReader *reader, const void *text, size_t length)
{
    const bool is_in_input = (uintptr_t)text - (uintptr_t)reader->piece.at < cursor_left(&reader->piece);

    return is_in_input ? text : g_string_chunk_insert_len(reader->strings, text, (gssize)length);
}

static const char *parsed_end(const JsonReader *reader)
{
    return (const char *)reader->piece.at + yajl_get_bytes_consumed(reader->yajl);
}

static int on_null(void *reader)
{
    return add_node(reader, JSON_NODE_NULL, "", 0);
}

static int on_boolean(void *reader, int is_true)
{
    const char *text = is_true ? "true" : "false";

    return add_node(reader, JSON_NODE_BOOLEAN, text, strlen(text));
}

static int on_number(void *reader, const char *text, size_t length)
{
    return add_node(reader, JSON_NODE_NUMBER, keep(reader, text, length), length);
}

static int on_string(void *reader, const unsigned char *text, size_t length)
{
    return add_node(reader, JSON_NODE_STRING, keep(reader, text, length), length);
}

static int on_name(void *context, const unsigned char *text, size_t length)
{
    JsonReader *reader = context;

    reader->name = (Value){keep(reader, text, length), (uint32_t)length, VALUE_TEXT};
    return true;
}

static int open_node(JsonReader *reader, JsonKind kind)
{
    if (reader->depth == FEED_MAX_NESTING) {
        return error_set(&reader->failure, ERROR_PROBLEM, "the record has more than %d levels of nesting",
                         FEED_MAX_NESTING);
    }
    reader->open_nodes[reader->depth++] = reader->node_count;
    return add_node(reader, kind, parsed_end(reader) - 1, 0);
}

static int on_object(void *reader)
{
    return open_node(reader, JSON_NODE_OBJECT);
}

static int on_array(void *reader)
{
    return open_node(reader, JSON_NODE_ARRAY);
}

static int on_close(void *context)
{
    JsonReader *reader = context;
    const uint32_t index = reader->open_nodes[--reader->depth];
    JsonNode *node = &reader->nodes[index];

    node->node_count = reader->node_count - index;
    node->length = (uint32_t)(parsed_end(reader) - node->text);
    return true;
}

static const yajl_callbacks CALLBACKS = {.yajl_null = on_null,
                                         .yajl_boolean = on_boolean,
                                         .yajl_number = on_number,
                                         .yajl_string = on_string,
                                         .yajl_start_map = on_object,
                                         .yajl_map_key = on_name,
                                         .yajl_end_map = on_close,
                                         .yajl_start_array = on_array,
                                         .yajl_end_array = on_close};

/* 1 for the escape of a high surrogate, 2 for a low one, and otherwise 0. */
static int surrogate_half(const uint8_t *at, const uint8_t *end)
{
    if (end - at < ESCAPE_BYTES || at[0] != '\\' || at[1] != 'u' || g_ascii_tolower((char)at[2]) != 'd') {
        return 0;
    }
    const int digit = g_ascii_xdigit_value((char)at[3]);
    return digit < 8 ? 0 : digit / 4 - 1;
}

/* yajl would turn one into "?", or into another character. */
static const uint8_t *find_lone_surrogate(Cursor text)
{
    for (const uint8_t *at; (at = memchr(text.at, '\\', cursor_left(&text))) != NULL;) {
        const int half = surrogate_half(at, text.end);
        if (half == 2 || (half == 1 && surrogate_half(at + ESCAPE_BYTES, text.end) != 2)) {
            return at;
        }
        cursor_take(&text, (size_t)(at - text.at) + (half == 1 ? 2 * ESCAPE_BYTES : 2));
    }
    return NULL;
}

/* yajl's own check lets overlong forms and surrogates pass. */
static bool check_unicode(Cursor text, const uint8_t *start, GError **error)
{
    const char *invalid = NULL;

    if (!g_utf8_validate_len((const char *)text.at, cursor_left(&text), &invalid)) {
        error_set(error, ERROR_PROBLEM, "the record is not valid UTF-8 at byte %td", invalid - (const char *)start + 1);
        return error_hint(error, "make the feed write UTF-8");
    }
    const uint8_t *lone = find_lone_surrogate(text);
    if (lone != NULL) {
        error_set(error, ERROR_PROBLEM, "the record has half of a UTF-16 surrogate pair at byte %td", lone - start + 1);
        return error_hint(error, "PostgreSQL cannot store it; correct that character in the record, and in Oracle");
    }
    return true;
}

static bool is_complete(const JsonReader *reader)
{
    return reader->node_count > 0 && reader->depth == 0;
}

static bool parse_piece(JsonReader *reader, Cursor piece)
{
    reader->piece = piece;
    return yajl_parse(reader->yajl, piece.at, cursor_left(&piece)) == yajl_status_ok;
}

static bool fail_syntax(JsonReader *reader, const uint8_t *start, GError **error)
{
    if (reader->failure != NULL) {
        return error_pass(error, &reader->failure);
    }
    unsigned char *reason = yajl_get_error(reader->yajl, false, NULL, 0);
    error_set(error, ERROR_PROBLEM, "the record is not valid JSON near byte %td: %s",
              parsed_end(reader) - (const char *)start + 1, g_strchomp((char *)reason));
    yajl_free_error(reader->yajl, reason);
    return false;
}

/* Up to where a schema may start, or else all of `input`. Such a piece does not end inside a token. */
static Cursor next_piece(const JsonReader *reader, Cursor input)
{
    const size_t length = strlen(reader->quoted_schema_name);
    const uint8_t *at =
        memmem(input.at, MIN(cursor_left(&input), SCHEMA_SEARCH_BYTES), reader->quoted_schema_name, length);

    if (at != NULL) {
        for (at += length; at < input.end && (*at == ':' || g_ascii_isspace(*at));) {
            at++;
        }
        input.end = at;
    }
    return input;
}

/* yajl gets a null in its place. */
static bool skip_cached_schema(JsonReader *reader, Cursor *input)
{
    const bool is_at_schema =
        reader->depth == reader->schema_depth && reader->name.length + 2 == strlen(reader->quoted_schema_name);
    const CachedSchema *schema = is_at_schema ? g_tree_search(reader->cache, compare_input, input) : NULL;

    if (schema == NULL) {
        return true;
    }
    if (!parse_piece(reader, cursor_over("null", strlen("null")))) {
        reader->piece = *input;
        return false;
    }
    reader->nodes[reader->node_count - 1].kind = JSON_NODE_CACHED;
    reader->nodes[reader->node_count - 1].cached = schema->result;
    cursor_take(input, schema->length);
    return true;
}

static bool parse_value(JsonReader *reader, Cursor *input, GError **error)
{
    const uint8_t *start = input->at;

    while (!is_complete(reader)) {
        if (cursor_left(input) == 0) {
            return error_set(error, ERROR_PROBLEM, "the record is not valid JSON: it ends in the middle of a value");
        }
        if (!parse_piece(reader, next_piece(reader, *input))) {
            return fail_syntax(reader, start, error);
        }
        const size_t length = is_complete(reader) ? yajl_get_bytes_consumed(reader->yajl) : cursor_left(&reader->piece);
        if (!check_unicode(cursor_take(input, length), start, error)) {
            return false;
        }
        if (!skip_cached_schema(reader, input)) {
            return fail_syntax(reader, start, error);
        }
    }
    return true;
}

/* Files that were joined have byte order marks between their records. */
static void skip_space(Cursor *input)
{
    static const char MARK[] = "\xEF\xBB\xBF";

    while (cursor_left(input) > 0) {
        const bool is_mark = cursor_left(input) >= strlen(MARK) && memcmp(input->at, MARK, strlen(MARK)) == 0;
        if (!is_mark && !g_ascii_isspace(*input->at)) {
            return;
        }
        cursor_take(input, is_mark ? strlen(MARK) : 1);
    }
}

static void forget_value(JsonReader *reader)
{
    if (reader->node_capacity > KEPT_NODES) {
        g_clear_pointer(&reader->nodes, g_free);
        reader->node_capacity = 0;
    }
    if (reader->cache_bytes > CACHE_MAX_BYTES) {
        g_tree_remove_all(reader->cache);
        reader->cache_bytes = 0;
    }
    g_string_chunk_clear(reader->strings);
    reader->node_count = 0;
    reader->depth = 0;
    reader->name = NO_NAME;
}

bool json_reader_next(JsonReader *reader, Cursor *input, const JsonNode **value, GError **error)
{
    forget_value(reader);
    skip_space(input);
    *value = NULL;
    if (cursor_left(input) == 0) {
        return true;
    }
    /* A handle that stops after one value cannot be used again. */
    reader->yajl = yajl_alloc(&CALLBACKS, NULL, reader);
    yajl_config(reader->yajl, yajl_allow_trailing_garbage, 1);
    yajl_config(reader->yajl, yajl_dont_validate_strings, 1);
    const bool is_read = parse_value(reader, input, error);
    g_clear_pointer(&reader->yajl, yajl_free);
    *value = is_read ? reader->nodes : NULL;
    return is_read;
}

GArray *json_reader_schema(JsonReader *reader, const JsonNode *schema, JsonSchemaReader read, void *context,
                           GError **error)
{
    if (schema->kind == JSON_NODE_CACHED) {
        return schema->cached;
    }
    const Cursor text = cursor_over(schema->text, schema->length);
    CachedSchema *cached = g_tree_search(reader->cache, compare_input, &text);
    if (cached != NULL) {
        return cached->result;
    }
    GArray *result = read(context, schema, error);
    if (result != NULL) {
        cached = g_malloc(sizeof *cached + schema->length);
        *cached = (CachedSchema){result, schema->length};
        memcpy(cached->text, schema->text, schema->length);
        g_tree_insert(reader->cache, cached, cached);
        reader->cache_bytes += schema->length;
    }
    return result;
}
