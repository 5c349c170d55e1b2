/* Uses libyaml's events. Its own loader has no limits, allows cycles, and is slow with many anchors. */
#include "config/yaml/document.h"

#include "config/errors.h"
#include "config/yaml/syntax_errors.h"

#define MERGE_KEY "<<"

typedef struct {
    const GString *input;
    yaml_parser_t parser;
    yaml_event_t event; /* a read_ function starts on the first event of its part, and stops on the last */
    YamlDocument *document;
    GHashTable *anchors; /* from a name to its finished YamlNode */
    size_t weight;
    unsigned depth;
    const YamlNode *dsn; /* the value of the last key that was read, if that was `dsn` */
    yaml_mark_t dsn_end;
} YamlBuilder;

typedef struct {
    YamlNode *node;
    GHashTable *lines; /* of the keys so far */
    YamlEntry merge;
    YamlEntry previous;

    bool is_inside_secret; /* the keys from here on may be parts of a DSN's password */
} OpenMap;

static const YamlNode *read_node(YamlBuilder *builder, GError **error);

static void node_free(void *data)
{
    YamlNode *node = data;

    g_free(node->text);
    g_clear_pointer(&node->items, g_ptr_array_unref);
    g_clear_pointer(&node->entries, g_array_unref);
    g_free(node);
}

static unsigned event_line(const YamlBuilder *builder)
{
    return (unsigned)builder->event.start_mark.line + 1;
}

static unsigned event_column(const YamlBuilder *builder)
{
    return (unsigned)builder->event.start_mark.column + 1;
}

static bool advance(YamlBuilder *builder, GError **error)
{
    yaml_event_t next;

    if (!yaml_parser_parse(&builder->parser, &next)) {
        return syntax_error_explain(&builder->parser, builder->input, &builder->event, error);
    }
    yaml_event_delete(&builder->event);
    builder->event = next;
    return true;
}

static bool add_weight(YamlBuilder *builder, size_t weight, GError **error)
{
    builder->weight += weight;
    return builder->weight <= DOCUMENT_MAX_NODES ||
           config_error_at(error, event_line(builder),
                           "the configuration has more than %d values when its aliases are expanded",
                           DOCUMENT_MAX_NODES);
}

static bool read_scalar(YamlBuilder *builder, YamlNode *node, GError **error)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL", NULL};
    const yaml_event_t *event = &builder->event;

    node->text = g_strdup((const char *)event->data.scalar.value);
    node->unquoted = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    node->kind = event->data.scalar.plain_implicit && g_strv_contains(nulls, node->text) ? NODE_NULL : NODE_TEXT;
    if (strlen(node->text) != event->data.scalar.length) {
        config_error_at(error, node->line, "text must not contain a NUL character");
        return error_hint(error, "inside double quotes a backslash is written \\\\");
    }
    return add_weight(builder, event->data.scalar.length / DOCUMENT_NODE_BYTES, error);
}

static bool read_list(YamlBuilder *builder, YamlNode *node, GError **error)
{
    node->kind = NODE_LIST;
    node->items = g_ptr_array_new();
    while (advance(builder, error)) {
        if (builder->event.type == YAML_SEQUENCE_END_EVENT) {
            return true;
        }
        const YamlNode *item = read_node(builder, error);
        if (item == NULL) {
            return false;
        }
        g_ptr_array_add(node->items, (void *)item);
    }
    return false;
}

static bool add_key(OpenMap *map, const YamlEntry *entry)
{
    return g_hash_table_insert(map->lines, (void *)entry->key, GUINT_TO_POINTER(entry->line));
}

/* Whether YAML may have cut an unquoted DSN in its password, so that this key is the rest of that password. That
 * happens at the comma in {dsn: password=a,b: c}, and where the second line of a DSN has too little indentation.
 * libpq ends a value at a space. So a key after a space is safe, unless the password is missing or in open quotes. ODBC
 * ends a value only at a semicolon, or at the brace that closes it. */
static bool continues_password(const YamlBuilder *builder)
{
    const YamlNode *dsn = builder->dsn;
    const yaml_mark_t *start = &builder->event.start_mark;

    if (dsn == NULL || !dsn->unquoted) {
        return false;
    }
    if (g_regex_match_simple("^odbc:.*(pwd|password)\\s*=[^;]*$", dsn->text, G_REGEX_CASELESS, 0) &&
        start->line == builder->dsn_end.line) {
        return true;
    }
    if (g_regex_match_simple("^odbc:.*(pwd|password)\\s*=\\s*(\\{([^}]|}})*)?$", dsn->text, G_REGEX_CASELESS, 0)) {
        return true;
    }
    if (!g_regex_match_simple("password|://", dsn->text, G_REGEX_CASELESS, 0)) {
        return false;
    }
    return (start->line == builder->dsn_end.line && start->column == builder->dsn_end.column + 1) ||
           g_regex_match_simple("password\\s*=\\s*('([^'\\\\]|\\\\.)*+)?\\\\?$|[:\\\\]$", dsn->text, G_REGEX_CASELESS,
                                0);
}

static bool read_key(YamlBuilder *builder, OpenMap *map, YamlEntry *entry, GError **error)
{
    const YamlNode *before = map->previous.value;
    const unsigned column = event_column(builder);

    entry->line = event_line(builder);
    map->is_inside_secret = map->is_inside_secret || continues_password(builder);
    builder->dsn = NULL;
    const YamlNode *key = read_node(builder, error);
    if (key == NULL) {
        return false;
    }
    if (key->text == NULL) {
        config_error_at(error, entry->line, "the key at column %u must be text, not a list or a map", column);
        return error_hint(error, "put quotes around text that starts with { or [");
    }
    /* YAML reads {a: x, y} as {a: x, y: null}. Only the parser's state shows that the colon was missing. */
    if (before != NULL && before->unquoted && before->text[0] != '\0' &&
        builder->parser.state == YAML_PARSE_FLOW_MAPPING_EMPTY_VALUE_STATE) {
        config_error_at(error, entry->line, "a comma ends the value of %s, but the text at column %u is not key: value",
                        map->previous.label, column);
        return error_hint(error, HINT_QUOTE_IN_BRACKETS "; a list is written [a, b]");
    }
    entry->key = key->text;
    entry->label = config_safe_key(key->text, column, map->is_inside_secret);
    g_ptr_array_add(builder->document->labels, (void *)entry->label);

    const unsigned first_line = GPOINTER_TO_UINT(g_hash_table_lookup(map->lines, entry->key));
    if (!add_key(map, entry)) {
        config_error_at(error, entry->line, "the key %s is repeated; it is also on line %u", entry->label, first_line);
        return error_hint(error, "%s",
                          g_str_equal(entry->key, MERGE_KEY) ? "merge several maps with <<: [*first, *second]"
                                                             : "remove one of them, or merge the two");
    }
    return true;
}

static bool read_entry(YamlBuilder *builder, OpenMap *map, GError **error)
{
    YamlEntry entry = {0};

    if (!read_key(builder, map, &entry, error) || !advance(builder, error)) {
        return false;
    }
    entry.value = read_node(builder, error);
    if (entry.value == NULL) {
        return false;
    }
    map->previous = entry;
    if (g_str_equal(entry.key, "dsn")) {
        builder->dsn = entry.value;
        builder->dsn_end = builder->event.end_mark;
    }
    if (g_str_equal(entry.key, MERGE_KEY)) {
        map->merge = entry;
    } else {
        g_array_append_val(map->node->entries, entry);
    }
    return true;
}

static bool merge_map(OpenMap *map, const YamlNode *other, GError **error)
{
    if (other->kind != NODE_MAP) {
        config_error_at(error, map->merge.line, "only maps can be merged");
        return error_hint(error, "write <<: *name, where &name marks a map");
    }
    for (unsigned i = 0; i < other->entries->len; i++) {
        const YamlEntry *entry = &g_array_index(other->entries, YamlEntry, i);
        if (add_key(map, entry)) {
            g_array_append_val(map->node->entries, *entry);
        }
    }
    return true;
}

/* Runs last, because a map's own keys override merged keys, in any order. */
static bool merge_maps(OpenMap *map, GError **error)
{
    const YamlNode *value = map->merge.value;

    for (guint i = 0; value != NULL && i < node_item_count(value); i++) {
        if (!merge_map(map, node_item(value, i), error)) {
            return false;
        }
    }
    return true;
}

static bool read_map(YamlBuilder *builder, YamlNode *node, GError **error)
{
    g_autoptr(GHashTable) lines = g_hash_table_new(g_str_hash, g_str_equal);
    OpenMap map = {.node = node, .lines = lines};

    node->kind = NODE_MAP;
    node->entries = g_array_new(FALSE, FALSE, sizeof(YamlEntry));
    while (advance(builder, error)) {
        if (builder->event.type == YAML_MAPPING_END_EVENT) {
            return merge_maps(&map, error);
        }
        if (!read_entry(builder, &map, error)) {
            return false;
        }
    }
    return false;
}

static const YamlNode *read_alias(YamlBuilder *builder, GError **error)
{
    const YamlNode *node = g_hash_table_lookup(builder->anchors, builder->event.data.alias.anchor);

    if (node == NULL) {
        config_error_at(error, event_line(builder), "the alias at column %u has no anchor defined before it",
                        event_column(builder));
        error_hint(error, "define &name above *name, or put quotes around text that starts with *");
        return NULL;
    }
    return add_weight(builder, node->weight, error) ? node : NULL;
}

typedef struct {
    const yaml_char_t *anchor;
    const yaml_char_t *tag;
    const char *usual_tag;
    bool (*read)(YamlBuilder *builder, YamlNode *node, GError **error);
} NodeStart;

static NodeStart node_start(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_MAPPING_START_EVENT:
        return (NodeStart){event->data.mapping_start.anchor, event->data.mapping_start.tag, YAML_MAP_TAG, read_map};
    case YAML_SEQUENCE_START_EVENT:
        return (NodeStart){event->data.sequence_start.anchor, event->data.sequence_start.tag, YAML_SEQ_TAG, read_list};
    default:
        return (NodeStart){event->data.scalar.anchor, event->data.scalar.tag, YAML_STR_TAG, read_scalar};
    }
}

static bool check_start(const YamlBuilder *builder, const NodeStart *start, GError **error)
{
    if (builder->depth > DOCUMENT_MAX_DEPTH) {
        return config_error_at(error, event_line(builder), "the configuration is nested more than %d deep",
                               DOCUMENT_MAX_DEPTH);
    }
    /* Ignoring the tag would read `where: ! active` as `active`. */
    if (start->tag != NULL && !g_str_equal(start->tag, start->usual_tag)) {
        config_error_at(error, event_line(builder), "the ! at column %u starts a YAML tag, and tags are not supported",
                        event_column(builder));
        return error_hint(error, "put quotes around text that starts with !");
    }
    return true;
}

static const YamlNode *read_node(YamlBuilder *builder, GError **error)
{
    if (builder->event.type == YAML_ALIAS_EVENT) {
        return read_alias(builder, error);
    }
    const NodeStart start = node_start(&builder->event);
    const size_t weight_before = builder->weight;
    if (!check_start(builder, &start, error) || !add_weight(builder, 1, error)) {
        return NULL;
    }
    g_autofree char *anchor = g_strdup((const char *)start.anchor);
    YamlNode *node = g_new0(YamlNode, 1);
    node->line = event_line(builder);
    g_ptr_array_add(builder->document->nodes, node);

    builder->depth++;
    if (!start.read(builder, node, error)) {
        return NULL;
    }
    builder->depth--;
    node->weight = builder->weight - weight_before;
    if (anchor != NULL) {
        g_hash_table_replace(builder->anchors, g_steal_pointer(&anchor), node);
    }
    return node;
}

static bool read_stream(YamlBuilder *builder, GError **error)
{
    while (advance(builder, error)) {
        if (builder->event.type == YAML_STREAM_END_EVENT) {
            return true;
        }
        if (builder->event.type != YAML_DOCUMENT_START_EVENT) {
            continue;
        }
        if (builder->document->root != NULL) {
            config_error_at(error, event_line(builder), "a second YAML document starts here");
            return error_hint(error, "remove the --- line");
        }
        builder->document->root = advance(builder, error) ? read_node(builder, error) : NULL;
        if (builder->document->root == NULL) {
            return false;
        }
    }
    return false;
}

YamlDocument *document_parse(const GString *input, GError **error)
{
    g_autoptr(YamlDocument) document = g_new0(YamlDocument, 1);
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    YamlBuilder builder = {.input = input, .document = document, .anchors = anchors};

    document->labels = g_ptr_array_new_with_free_func(g_free);
    document->nodes = g_ptr_array_new_with_free_func(node_free);
    if (!yaml_parser_initialize(&builder.parser)) {
        config_error_at(error, 1, "out of memory");
        return NULL;
    }
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)input->str, input->len);
    const bool parsed = read_stream(&builder, error);
    yaml_event_delete(&builder.event);
    yaml_parser_delete(&builder.parser);
    return parsed ? g_steal_pointer(&document) : NULL;
}

void document_free(YamlDocument *document)
{
    g_ptr_array_unref(document->nodes);
    g_ptr_array_unref(document->labels);
    g_free(document);
}
