/* Parses what comes after IN, ANY and ALL. An array is expanded into its items, and a cast of an array into a cast of
 * each item. */
#include "routing/parse/token_reader.h"

#define SPACE " \t\n\r\v\f"

static bool accept(const char **at, char wanted)
{
    *at += strspn(*at, SPACE);
    if (**at != wanted) {
        return false;
    }
    (*at)++;
    return true;
}

/* Reads up to one of `stops` or the end. Returns the length without trailing space that no backslash protects. */
static size_t read_until(const char **at, const char *stops, GString *element)
{
    size_t significant = 0;

    for (; strchr(stops, **at) == NULL; (*at)++) {
        const bool is_space = strchr(SPACE, **at) != NULL;

        if (**at == '\\' && (*at)[1] != '\0') {
            (*at)++;
        }
        g_string_append_c(element, **at);
        significant = is_space ? significant : element->len;
    }
    return significant;
}

static bool read_element(const char **at, GPtrArray *elements)
{
    g_autoptr(GString) element = g_string_new(NULL);

    if (accept(at, '"')) {
        read_until(at, "\"", element);
        g_ptr_array_add(elements, g_strdup(element->str));
        return accept(at, '"');
    }
    const char *start = *at;
    g_string_truncate(element, read_until(at, ",{}\"", element));
    const bool is_null = element->len == strlen("null") && g_ascii_strncasecmp(start, "null", element->len) == 0;

    g_ptr_array_add(elements, is_null ? NULL : g_strdup(element->str));
    return element->len > 0;
}

/* Splits the text form of an array, such as {a,"b c",NULL}. A null element is NULL. Returns NULL if `text` is
 * malformed, nested or has explicit bounds. */
static GPtrArray *array_literal_split(const char *text)
{
    g_autoptr(GPtrArray) elements = g_ptr_array_new_with_free_func(g_free);
    const char *at = text;

    if (!accept(&at, '{')) {
        return NULL;
    }
    while (!accept(&at, '}')) {
        if ((elements->len > 0 && !accept(&at, ',')) || !read_element(&at, elements)) {
            return NULL;
        }
    }
    return at[strspn(at, SPACE)] == '\0' ? g_steal_pointer(&elements) : NULL;
}

static bool parse_array(Parser *parser, GPtrArray *items);

static bool parse_array_constructor(Parser *parser, GPtrArray *items)
{
    bool only_strings = true;

    if (!parser_expect(parser, "[") ||
        (!token_is(parser->next, "]") && !parse_separated(parser, parse_item, ",", items))) {
        return false;
    }
    for (guint i = 0; i < items->len; i++) {
        const Node *item = items->pdata[i];
        only_strings = only_strings && (item->kind == NODE_STRING || item->kind == NODE_NULL);
    }
    /* Without a cast, PostgreSQL takes such an array as text[], whatever it is compared with. */
    for (guint i = 0; only_strings && i < items->len; i++) {
        Node *item = items->pdata[i];
        item->kind = item->kind == NODE_STRING ? NODE_TEXT : item->kind;
    }
    return parser_expect(parser, "]");
}

static bool parse_array_literal(Parser *parser, GPtrArray *items)
{
    const Token *token = parser->next++;
    GPtrArray *elements = array_literal_split(token->text);

    if (elements == NULL) {
        token_error(parser->error, token, "expected an array of one dimension");
        return error_hint(parser->error, "write it as '{a,b,\"c d\"}'");
    }
    arena_adopt(parser->arena, elements, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < elements->len; i++) {
        Node *item = parser_leaf(parser, elements->pdata[i] != NULL ? NODE_STRING : NODE_NULL, token);
        item->token.text = elements->pdata[i];
        g_ptr_array_add(items, item);
    }
    return true;
}

static bool parse_array_cast(Parser *parser, GPtrArray *items)
{
    const TypeName *type_name = parse_type_name(parser, TYPE_IN_CAST);

    if (type_name == NULL || !parser_expect(parser, "[") || !parser_expect(parser, "]")) {
        return false;
    }
    for (guint i = 0; i < items->len; i++) {
        items->pdata[i] = parser_cast(parser, type_name, items->pdata[i]);
        if (items->pdata[i] == NULL) {
            return false;
        }
    }
    return true;
}

static bool parse_inner_array(Parser *parser, GPtrArray *items)
{
    if (!parser_descend(parser)) {
        return false;
    }
    const bool parsed = parse_array(parser, items);
    parser->depth--;
    return parsed;
}

static bool parse_array_primary(Parser *parser, GPtrArray *items)
{
    if (parser_accept(parser, "(")) {
        return parse_inner_array(parser, items) && parser_expect(parser, ")");
    }
    if (parser_accept(parser, "cast")) {
        return parser_expect(parser, "(") && parse_inner_array(parser, items) && parser_expect(parser, "as") &&
               parse_array_cast(parser, items) && parser_expect(parser, ")");
    }
    if (parser_accept(parser, "array")) {
        return parse_array_constructor(parser, items);
    }
    if (parser->next->kind == TOKEN_STRING) {
        return parse_array_literal(parser, items);
    }
    if (token_starts_var(parser->next)) {
        Node *list = parse_var(parser, NODE_LIST_VAR);
        g_ptr_array_add(items, list);
        return list != NULL;
    }
    syntax_error_at_token(parser->error, parser->next, "a list var, ARRAY[...] or '{...}'");
    return false;
}

static bool parse_array(Parser *parser, GPtrArray *items)
{
    bool parsed = parse_array_primary(parser, items);

    while (parsed && parser_accept(parser, "::")) {
        parsed = parse_array_cast(parser, items);
    }
    return parsed;
}

Node *parse_list(Parser *parser, Node *subject)
{
    const Token *token = parser->next++;
    const NodeKind kind = token_is(token, "in") ? NODE_IN : NODE_ANY;
    g_autoptr(GPtrArray) operands = g_ptr_array_new();

    if (!parser_check_repeatable(parser, subject, token) || !parser_expect(parser, "(")) {
        return NULL;
    }
    const bool parsed =
        kind == NODE_IN ? parse_separated(parser, parse_item, ",", operands) : parse_array(parser, operands);
    g_ptr_array_insert(operands, 0, subject);
    return parsed && parser_expect(parser, ")")
               ? parser_branch(parser, kind, token, (Node **)operands->pdata, operands->len)
               : NULL;
}
