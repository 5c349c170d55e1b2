/* Recursive descent, with a function for each of PostgreSQL's levels of precedence. From the loosest:
 * OR, AND, NOT, IS, comparisons, BETWEEN and IN, %, the minus sign.
 * A function that fails sets the error and returns NULL; one that is given a NULL operand passes the failure on. */
#include "routing/syntax.h"

#include "routing/array_literal.h"
#include "routing/unexpected.h"

#include <string.h>

typedef struct {
    Pool *pool;
    const Token *next;
    GPtrArray *vars;
    uint32_t depth;
    GError **error;
} Parser;

typedef Node *ParseLevel(Parser *parser);

static Node *parse_or(Parser *parser);

static bool accept(Parser *parser, const char *text)
{
    const bool found = token_is(parser->next, text);

    parser->next += found;
    return found;
}

static bool expect(Parser *parser, const char *text)
{
    if (accept(parser, text)) {
        return true;
    }
    g_autofree char *shown = g_ascii_isalpha(*text) ? g_ascii_strup(text, -1) : g_strdup_printf("\"%s\"", text);
    unexpected_token(parser->error, parser->next, shown);
    return false;
}

static Node *too_deep(Parser *parser, const Token *token)
{
    return token_error(parser->error, token, "the rule is nested more than %d levels deep", RULE_MAX_DEPTH);
}

static Node *parse_nested(Parser *parser, ParseLevel *level)
{
    if (parser->depth == RULE_MAX_DEPTH) {
        return too_deep(parser, parser->next - 1);
    }
    parser->depth++;
    Node *node = level(parser);
    parser->depth--;
    return node;
}

static Node *leaf(Parser *parser, NodeKind kind, const Token *token)
{
    Node *node = POOL_ARRAY(parser->pool, Node, 1);

    *node = (Node){.kind = kind, .token = *token};
    return node;
}

static Node *branch(Parser *parser, NodeKind kind, const Token *token, Node *const *operands, uint32_t count)
{
    Node *node = leaf(parser, kind, token);

    node->operands = POOL_ARRAY(parser->pool, const Node *, count);
    node->count = count;
    node->holds_test = kind == NODE_COMPARE || kind == NODE_MEMBER;
    for (uint32_t i = 0; i < count; i++) {
        if (operands[i] == NULL) {
            return NULL;
        }
        node->operands[i] = operands[i];
        node->height = MAX(node->height, operands[i]->height + 1);
        node->holds_test = node->holds_test || operands[i]->holds_test;
    }
    return node->height <= RULE_MAX_DEPTH ? node : too_deep(parser, token);
}

static Node *call(Parser *parser, const Function *function, const Token *token, Node *const *operands, uint32_t count)
{
    Node *node = branch(parser, NODE_CALL, token, operands, count);

    if (node != NULL) {
        node->function = function;
    }
    return node;
}

static Node *negate_if(Parser *parser, bool negated, Node *node)
{
    return negated && node != NULL ? call(parser, &FUNCTION_NOT, &node->token, &node, 1) : node;
}

static Node *compare(Parser *parser, const Token *token, Node *left, Order accepted, Node *right)
{
    Node *node = branch(parser, NODE_COMPARE, token, (Node *[]){left, right}, 2);

    if (node != NULL) {
        node->accepted = accepted;
    }
    return node;
}

static bool is_name(const Token *token)
{
    return token->kind == TOKEN_WORD || token->kind == TOKEN_QUOTED_NAME;
}

static bool starts_var(const Token *token)
{
    return is_name(token) && strcmp(token->text, "spoke") == 0 && token_is(token + 1, ".");
}

static Node *parse_var(Parser *parser, NodeKind kind)
{
    Node *node = leaf(parser, kind, parser->next);
    const Token *name = parser->next + 2;

    if (!is_name(name)) {
        return unexpected_token(parser->error, name, "the name of a var");
    }
    node->token.text = name->text;
    node->token.spelling = pool_text(parser->pool, g_strconcat(parser->next->spelling, ".", name->spelling, NULL));
    node->var_spelling = name->kind == TOKEN_WORD ? name->spelling : name->text;
    g_ptr_array_add(parser->vars, node);
    parser->next = name + 1;
    return node;
}

static Node *parse_column(Parser *parser)
{
    const Token *token = parser->next++;
    const bool is_reserved = token->kind == TOKEN_WORD && word_is_reserved(token->text);

    if (token_is(parser->next, "(") && (!is_reserved || token_is(token, "left"))) {
        return unexpected_function(parser->error, token);
    }
    if (is_reserved) {
        unexpected_token(parser->error, token, "a value, not a keyword");
        error_hint(parser->error, "a column of that name is written \"%s\"", token->text);
        return NULL;
    }
    if (token_is(parser->next, ".")) {
        token_error(parser->error, token, "only spoke can stand before a dot");
        error_hint(parser->error, "write a column without its table, and a var as spoke.NAME");
        return NULL;
    }
    return leaf(parser, NODE_COLUMN, token);
}

static Node *parse_primary(Parser *parser)
{
    const Token *token = parser->next;

    if (accept(parser, "(")) {
        Node *inner = parse_nested(parser, parse_or);
        return inner != NULL && expect(parser, ")") ? inner : NULL;
    }
    if (accept(parser, "null")) {
        return leaf(parser, NODE_NULL, token);
    }
    if (accept(parser, "true") || accept(parser, "false")) {
        return leaf(parser, NODE_BOOLEAN, token);
    }
    if (token->kind == TOKEN_STRING || token->kind == TOKEN_NUMBER) {
        return leaf(parser, token->kind == TOKEN_STRING ? NODE_STRING : NODE_NUMBER, parser->next++);
    }
    if (starts_var(token)) {
        return parse_var(parser, NODE_VAR);
    }
    return is_name(token) ? parse_column(parser) : unexpected_token(parser->error, token, "a value");
}

static Node *parse_signed(Parser *parser)
{
    const Token *token = parser->next;

    if (!accept(parser, "-")) {
        return parse_primary(parser);
    }
    Node *operand = parse_nested(parser, parse_signed);
    if (operand == NULL || operand->kind != NODE_NUMBER) {
        return call(parser, &FUNCTION_NEGATE, token, &operand, 1);
    }
    /* The sign belongs to the literal, or the least bigint could not be written. */
    const char *number = operand->token.text;
    operand->token.text = *number == '-' ? number + 1 : pool_text(parser->pool, g_strconcat("-", number, NULL));
    return operand;
}

static Node *parse_term(Parser *parser)
{
    Node *node = parse_signed(parser);

    while (node != NULL && token_is(parser->next, "%")) {
        const Token *token = parser->next++;
        node = call(parser, &FUNCTION_REMAINDER, token, (Node *[]){node, parse_signed(parser)}, 2);
    }
    return node;
}

static bool parse_separated(Parser *parser, ParseLevel *level, const char *separator, GPtrArray *nodes)
{
    do {
        Node *node = level(parser);
        if (node == NULL) {
            return false;
        }
        g_ptr_array_add(nodes, node);
    } while (accept(parser, separator));
    return true;
}

static Node *parse_item(Parser *parser)
{
    return parse_nested(parser, parse_or);
}

static bool parse_array_constructor(Parser *parser, GPtrArray *operands)
{
    bool only_strings = true;

    if (!expect(parser, "[") || !parse_separated(parser, parse_item, ",", operands)) {
        return false;
    }
    for (guint i = 1; i < operands->len; i++) {
        const Node *item = operands->pdata[i];
        only_strings = only_strings && (item->kind == NODE_STRING || item->kind == NODE_NULL);
    }
    /* PostgreSQL settles the array's type before it looks at the other side. */
    for (guint i = 1; only_strings && i < operands->len; i++) {
        Node *item = operands->pdata[i];
        item->kind = item->kind == NODE_STRING ? NODE_TEXT : item->kind;
    }
    return expect(parser, "]");
}

static bool parse_array_literal(Parser *parser, GPtrArray *operands)
{
    const Token *token = parser->next++;
    GPtrArray *elements = array_literal_split(token->text);

    if (elements == NULL) {
        token_error(parser->error, token, "expected an array of one dimension");
        return error_hint(parser->error, "write it as '{a,b,\"c d\"}'");
    }
    pool_adopt(parser->pool, elements, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < elements->len; i++) {
        Node *item = leaf(parser, elements->pdata[i] != NULL ? NODE_STRING : NODE_NULL, token);
        item->token.text = elements->pdata[i];
        g_ptr_array_add(operands, item);
    }
    return true;
}

static bool parse_array(Parser *parser, GPtrArray *operands)
{
    if (accept(parser, "array")) {
        return parse_array_constructor(parser, operands);
    }
    if (parser->next->kind == TOKEN_STRING) {
        return parse_array_literal(parser, operands);
    }
    if (starts_var(parser->next)) {
        Node *list = parse_var(parser, NODE_LIST_VAR);
        g_ptr_array_add(operands, list);
        return list != NULL;
    }
    unexpected_token(parser->error, parser->next, "a list var, ARRAY[...] or '{...}'");
    return false;
}

/* The subject is evaluated once for each bound or item, so tests of tests would take exponential time. */
static bool check_subject(Parser *parser, const Node *subject, const Token *token)
{
    if (subject->holds_test) {
        token_error(parser->error, token, "only a value can be tested against a list or a range, not a condition");
    }
    return !subject->holds_test;
}

static Node *parse_member(Parser *parser, Node *subject)
{
    const Token *token = parser->next++;
    g_autoptr(GPtrArray) operands = g_ptr_array_new();

    g_ptr_array_add(operands, subject);
    if (!check_subject(parser, subject, token) || !expect(parser, "(")) {
        return NULL;
    }
    const bool parsed =
        token_is(token, "in") ? parse_separated(parser, parse_item, ",", operands) : parse_array(parser, operands);
    return parsed && expect(parser, ")") ? branch(parser, NODE_MEMBER, token, (Node **)operands->pdata, operands->len)
                                         : NULL;
}

static Node *parse_between(Parser *parser, Node *subject)
{
    const Token *token = parser->next++;

    if (!check_subject(parser, subject, token)) {
        return NULL;
    }
    Node *low = compare(parser, token, subject, ORDER_GREATER | ORDER_EQUAL, parse_term(parser));
    if (low == NULL || !expect(parser, "and")) {
        return NULL;
    }
    Node *high = compare(parser, token, subject, ORDER_LESS | ORDER_EQUAL, parse_term(parser));
    return branch(parser, NODE_AND, token, (Node *[]){low, high}, 2);
}

static Node *parse_range_or_list(Parser *parser)
{
    Node *subject = parse_term(parser);

    if (subject == NULL) {
        return NULL;
    }
    const bool negated = accept(parser, "not");
    if (token_is(parser->next, "between")) {
        return negate_if(parser, negated, parse_between(parser, subject));
    }
    if (token_is(parser->next, "in")) {
        return negate_if(parser, negated, parse_member(parser, subject));
    }
    return negated ? unexpected_token(parser->error, parser->next, "IN or BETWEEN") : subject;
}

/* 0 if `token` is not a comparison. */
static Order comparison_of(const Token *token)
{
    static const char *const operators[ORDER_ANY] = {
        [ORDER_LESS] = "<",    [ORDER_LESS | ORDER_EQUAL] = "<=",    [ORDER_EQUAL] = "=",
        [ORDER_GREATER] = ">", [ORDER_GREATER | ORDER_EQUAL] = ">=", [ORDER_LESS | ORDER_GREATER] = "<>",
    };

    for (Order accepted = ORDER_LESS; accepted < ORDER_ANY; accepted++) {
        if (token_is(token, operators[accepted])) {
            return accepted;
        }
    }
    return 0;
}

static Node *parse_comparison(Parser *parser)
{
    Node *left = parse_range_or_list(parser);
    const Token *token = parser->next;
    const Order accepted = comparison_of(token);

    if (left == NULL || accepted == 0) {
        return left;
    }
    parser->next++;
    const bool all = token_is(parser->next, "all");
    if (!all && !token_is(parser->next, "any") && !token_is(parser->next, "some")) {
        return compare(parser, token, left, accepted, parse_range_or_list(parser));
    }
    if (!token_is(token, all ? "<>" : "=")) {
        token_error(parser->error, token, "%s %s is not supported in rules", token->text, all ? "ALL" : "ANY");
        error_hint(parser->error, "= ANY(...) matches the members of a list, and <> ALL(...) everything else");
        return NULL;
    }
    return negate_if(parser, all, parse_member(parser, left));
}

static Node *parse_is(Parser *parser)
{
    Node *node = parse_comparison(parser);

    while (node != NULL && token_is(parser->next, "is")) {
        const Token *token = parser->next++;
        const bool negated = accept(parser, "not");

        if (!expect(parser, "null")) {
            return NULL;
        }
        node = negate_if(parser, negated, call(parser, &FUNCTION_IS_NULL, token, &node, 1));
    }
    return node;
}

static Node *parse_not(Parser *parser)
{
    return accept(parser, "not") ? negate_if(parser, true, parse_nested(parser, parse_not)) : parse_is(parser);
}

static Node *parse_chain(Parser *parser, NodeKind kind, const char *keyword, ParseLevel *level)
{
    g_autoptr(GPtrArray) operands = g_ptr_array_new();

    if (!parse_separated(parser, level, keyword, operands)) {
        return NULL;
    }
    Node **nodes = (Node **)operands->pdata;
    return operands->len == 1 ? nodes[0] : branch(parser, kind, &nodes[0]->token, nodes, operands->len);
}

static Node *parse_and(Parser *parser)
{
    return parse_chain(parser, NODE_AND, "and", parse_not);
}

static Node *parse_or(Parser *parser)
{
    return parse_chain(parser, NODE_OR, "or", parse_and);
}

const Syntax *syntax_parse(Pool *pool, const char *rule, GError **error)
{
    Syntax *syntax = POOL_ARRAY(pool, Syntax, 1);

    syntax->tokens = lexer_split(pool, *rule != '\0' ? rule : "true", error);
    if (syntax->tokens == NULL) {
        return NULL;
    }
    syntax->vars = pool_adopt(pool, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    Parser parser = {pool, syntax->tokens, syntax->vars, 0, error};
    syntax->root = parse_or(&parser);
    if (syntax->root != NULL && parser.next->kind != TOKEN_END) {
        return unexpected_token(error, parser.next, "AND, OR or the end of the rule");
    }
    return syntax->root != NULL ? syntax : NULL;
}
