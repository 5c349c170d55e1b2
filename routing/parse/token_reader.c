#include "routing/parse/token_reader.h"

bool parser_accept(Parser *parser, const char *text)
{
    const bool found = token_is(parser->next, text);

    parser->next += found;
    return found;
}

bool parser_expect(Parser *parser, const char *text)
{
    if (parser_accept(parser, text)) {
        return true;
    }
    g_autofree char *shown = g_ascii_isalpha(*text) ? g_ascii_strup(text, -1) : g_strdup_printf("\"%s\"", text);
    syntax_error_at_token(parser->error, parser->next, shown);
    return false;
}

static Node *too_deep(Parser *parser, const Token *token)
{
    return token_error(parser->error, token, "the rule is nested more than %d levels deep", RULE_MAX_DEPTH);
}

bool parser_descend(Parser *parser)
{
    if (parser->depth == RULE_MAX_DEPTH) {
        too_deep(parser, parser->next - 1);
        return false;
    }
    parser->depth++;
    return true;
}

Node *parse_nested(Parser *parser, ParseLevel *level)
{
    if (!parser_descend(parser)) {
        return NULL;
    }
    Node *node = level(parser);
    parser->depth--;
    return node;
}

Node *parser_leaf(Parser *parser, NodeKind kind, const Token *token)
{
    Node *node = ARENA_ARRAY(parser->arena, Node, 1);

    *node = (Node){.kind = kind, .token = *token};
    return node;
}

Node *parser_branch(Parser *parser, NodeKind kind, const Token *token, Node *const *operands, uint32_t count)
{
    Node *node = parser_leaf(parser, kind, token);

    node->operands = ARENA_ARRAY(parser->arena, const Node *, count);
    node->count = count;
    node->has_comparison = kind == NODE_COMPARE || kind == NODE_IN || kind == NODE_ANY;
    for (uint32_t i = 0; i < count; i++) {
        if (operands[i] == NULL) {
            return NULL;
        }
        node->operands[i] = operands[i];
        node->height = MAX(node->height, operands[i]->height + 1);
        node->has_comparison = node->has_comparison || operands[i]->has_comparison;
    }
    return node->height <= RULE_MAX_DEPTH ? node : too_deep(parser, token);
}

Node *parser_call(Parser *parser, Operation operation, const Token *token, Node *const *operands, uint32_t count)
{
    Node *node = parser_branch(parser, NODE_CALL, token, operands, count);

    if (node != NULL) {
        node->operation = operation;
    }
    return node;
}

bool parser_check_repeatable(Parser *parser, const Node *node, const Token *token)
{
    if (node->has_comparison) {
        token_error(parser->error, token, "only a value can be tested against a list or a range, not a condition");
    }
    return !node->has_comparison;
}

bool parse_separated(Parser *parser, ParseLevel *level, const char *separator, GPtrArray *nodes)
{
    do {
        Node *node = level(parser);
        if (node == NULL) {
            return false;
        }
        g_ptr_array_add(nodes, node);
    } while (parser_accept(parser, separator));
    return true;
}

Node *parse_item(Parser *parser)
{
    return parse_nested(parser, parse_condition);
}
