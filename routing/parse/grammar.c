/* Parses conditions. From the lowest precedence: OR, AND, NOT, IS, comparisons, and then BETWEEN, IN and LIKE. */
#include "routing/parse/syntax.h"

#include "routing/parse/token_reader.h"

static Node *negate_if(Parser *parser, bool negated, Node *node)
{
    return negated && node != NULL ? parser_call(parser, OPERATION_NOT, &node->token, &node, 1) : node;
}

static Node *compare(Parser *parser, const Token *token, Node *left, Order accepted, Node *right)
{
    Node *node = parser_branch(parser, NODE_COMPARE, token, (Node *[]){left, right}, 2);

    if (node != NULL) {
        node->accepted = accepted;
    }
    return node;
}

static Node *make_range(Parser *parser, const Token *token, Node *subject, Node *low, Node *high)
{
    Node *above = compare(parser, token, subject, ORDER_GREATER | ORDER_EQUAL, low);
    Node *below = above != NULL ? compare(parser, token, subject, ORDER_LESS | ORDER_EQUAL, high) : NULL;

    return parser_branch(parser, NODE_AND, token, (Node *[]){above, below}, 2);
}

static Node *parse_between(Parser *parser, Node *subject)
{
    const Token *token = parser->next++;
    const bool is_symmetric = !parser_accept(parser, "asymmetric") && parser_accept(parser, "symmetric");
    Node *first = parser_check_repeatable(parser, subject, token) ? parse_term(parser) : NULL;
    Node *second = first != NULL && parser_expect(parser, "and") ? parse_term(parser) : NULL;
    Node *range = second != NULL ? make_range(parser, token, subject, first, second) : NULL;

    if (range == NULL || !is_symmetric) {
        return range;
    }
    if (!parser_check_repeatable(parser, first, token) || !parser_check_repeatable(parser, second, token)) {
        return NULL;
    }
    return parser_branch(parser, NODE_OR, token, (Node *[]){range, make_range(parser, token, subject, second, first)},
                         2);
}

static bool is_quantifier(const Token *token)
{
    return token_is(token, "any") || token_is(token, "some") || token_is(token, "all");
}

static Node *parse_like(Parser *parser, Node *subject)
{
    const Token *token = parser->next++;

    if (is_quantifier(parser->next)) {
        token_error(parser->error, parser->next, "LIKE with a list is not supported in rules");
        error_hint(parser->error, "join the patterns with OR, or write left(column, n) = ANY(...)");
        return NULL;
    }
    Node *pattern = parse_term(parser);
    if (pattern == NULL) {
        return NULL;
    }
    Node *escape = parser_leaf(parser, NODE_STRING, token);
    escape->token.text = "\\";
    escape = parser_accept(parser, "escape") ? parse_term(parser) : escape;
    return parser_call(parser, OPERATION_LIKE, token, (Node *[]){subject, pattern, escape}, 3);
}

static Node *parse_match(Parser *parser)
{
    Node *subject = parse_term(parser);

    if (subject == NULL) {
        return NULL;
    }
    const bool negated = parser_accept(parser, "not");
    if (token_is(parser->next, "between")) {
        return negate_if(parser, negated, parse_between(parser, subject));
    }
    if (token_is(parser->next, "in")) {
        return negate_if(parser, negated, parse_list(parser, subject));
    }
    if (token_is(parser->next, "like")) {
        return negate_if(parser, negated, parse_like(parser, subject));
    }
    return negated ? syntax_error_at_token(parser->error, parser->next, "IN, BETWEEN or LIKE") : subject;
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
    Node *left = parse_match(parser);
    const Token *token = parser->next;
    const Order accepted = comparison_of(token);

    if (left == NULL || accepted == 0) {
        return left;
    }
    parser->next++;
    const bool all = token_is(parser->next, "all");
    if (!is_quantifier(parser->next)) {
        return compare(parser, token, left, accepted, parse_match(parser));
    }
    if (!token_is(token, all ? "<>" : "=")) {
        token_error(parser->error, token, "%s %s is not supported in rules", token->text, all ? "ALL" : "ANY");
        error_hint(parser->error, "= ANY(...) matches the members of a list, and <> ALL(...) everything else");
        return NULL;
    }
    return negate_if(parser, all, parse_list(parser, left));
}

/* Parses what comes after IS or IS NOT. */
static Node *parse_predicate(Parser *parser, const Token *token, Node *subject)
{
    static const struct {
        const char *word;
        Operation operation;
    } predicates[] = {
        {"null", OPERATION_IS_NULL},
        {"true", OPERATION_IS_TRUE},
        {"false", OPERATION_IS_FALSE},
        {"unknown", OPERATION_IS_UNKNOWN},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(predicates); i++) {
        if (parser_accept(parser, predicates[i].word)) {
            return parser_call(parser, predicates[i].operation, token, &subject, 1);
        }
    }
    if (!parser_accept(parser, "distinct")) {
        return syntax_error_at_token(parser->error, parser->next, "NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM");
    }
    Node *other = parser_expect(parser, "from") ? parse_comparison(parser) : NULL;
    return negate_if(parser, true, parser_call(parser, OPERATION_SAME, token, (Node *[]){subject, other}, 2));
}

static Node *parse_is(Parser *parser)
{
    Node *node = parse_comparison(parser);

    while (node != NULL) {
        const Token *token = parser->next;

        if (parser_accept(parser, "isnull") || parser_accept(parser, "notnull")) {
            node =
                negate_if(parser, token_is(token, "notnull"), parser_call(parser, OPERATION_IS_NULL, token, &node, 1));
        } else if (parser_accept(parser, "is")) {
            const bool negated = parser_accept(parser, "not");
            node = negate_if(parser, negated, parse_predicate(parser, token, node));
        } else {
            break;
        }
    }
    return node;
}

static Node *parse_not(Parser *parser)
{
    return parser_accept(parser, "not") ? negate_if(parser, true, parse_nested(parser, parse_not)) : parse_is(parser);
}

static Node *parse_chain(Parser *parser, NodeKind kind, const char *keyword, ParseLevel *level)
{
    g_autoptr(GPtrArray) operands = g_ptr_array_new();

    if (!parse_separated(parser, level, keyword, operands)) {
        return NULL;
    }
    Node **nodes = (Node **)operands->pdata;
    return operands->len == 1 ? nodes[0] : parser_branch(parser, kind, &nodes[0]->token, nodes, operands->len);
}

static Node *parse_and(Parser *parser)
{
    return parse_chain(parser, NODE_AND, "and", parse_not);
}

Node *parse_condition(Parser *parser)
{
    return parse_chain(parser, NODE_OR, "or", parse_and);
}

const Syntax *syntax_parse(Arena *arena, const char *rule, GError **error)
{
    Syntax *syntax = ARENA_ARRAY(arena, Syntax, 1);

    syntax->tokens = lexer_split(arena, *rule != '\0' ? rule : "true", error);
    if (syntax->tokens == NULL) {
        return NULL;
    }
    syntax->vars = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    Parser parser = {arena, syntax->tokens, syntax->vars, 0, error};
    syntax->root = parse_condition(&parser);
    if (syntax->root != NULL && parser.next->kind != TOKEN_END) {
        return syntax_error_at_token(error, parser.next, "AND, OR or the end of the rule");
    }
    return syntax->root != NULL ? syntax : NULL;
}
