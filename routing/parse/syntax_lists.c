/* What follows IN, ANY and ALL. An array is spelled out as its items, and a cast of it as a cast of each. */
#include "routing/parse/parser.h"

#include "routing/parse/syntax_errors.h"
#include "routing/value/array_literal.h"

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
    /* Unless a cast follows, PostgreSQL settles the array's type before it looks at the other side. */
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
