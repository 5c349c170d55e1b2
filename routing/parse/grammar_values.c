/* Parses values. From the lowest precedence: %, the minus sign, casts, and then columns, literals, vars and calls. */
#include "routing/parse/token_reader.h"

typedef struct {
    const char *name;
    Operation operation;
    guint arity; /* 0 for any */
    const char *usage;
} NamedFunction;

static const NamedFunction FUNCTIONS[] = {
    {"left", OPERATION_LEFT, 2, "left(text, n)"},
    {"starts_with", OPERATION_STARTS_WITH, 2, "starts_with(text, prefix)"},
    {"coalesce", OPERATION_COALESCE, 0, "coalesce(value, ...)"},
    {"bucket", OPERATION_BUCKET, 2, "bucket(column, n)"},
};

bool token_starts_var(const Token *token)
{
    return token_is_name(token) && strcmp(token->text, "spoke") == 0 && token_is(token + 1, ".");
}

Node *parse_var(Parser *parser, NodeKind kind)
{
    Node *node = parser_leaf(parser, kind, parser->next);
    const Token *name = parser->next + 2;

    if (!token_is_name(name)) {
        return syntax_error_at_token(parser->error, name, "the name of a var");
    }
    node->token.text = name->text;
    node->token.spelling = arena_text(parser->arena, g_strconcat(parser->next->spelling, ".", name->spelling, NULL));
    node->var_spelling = name->kind == TOKEN_WORD ? name->spelling : name->text;
    g_ptr_array_add(parser->vars, node);
    parser->next = name + 1;
    return node;
}

Node *parser_cast(Parser *parser, const TypeName *type_name, Node *operand)
{
    Node *node = type_name != NULL ? parser_branch(parser, NODE_CAST, &type_name->token, &operand, 1) : NULL;

    if (node != NULL) {
        node->type_name = type_name;
    }
    return node;
}

static Node *make_named_call(Parser *parser, const NamedFunction *function, const Token *token,
                             const GPtrArray *arguments)
{
    if (function->arity != 0 && arguments->len != function->arity) {
        token_error(parser->error, token, "%s() takes %u arguments", function->name, function->arity);
        error_hint(parser->error, "write %s", function->usage);
        return NULL;
    }
    return parser_call(parser, function->operation, token, (Node **)arguments->pdata, arguments->len);
}

static Node *parse_call(Parser *parser)
{
    const Token *token = parser->next;
    const char *names[G_N_ELEMENTS(FUNCTIONS)];

    parser->next += 2;
    for (size_t i = 0; i < G_N_ELEMENTS(FUNCTIONS); i++) {
        if (strcmp(token->text, FUNCTIONS[i].name) == 0) {
            g_autoptr(GPtrArray) arguments = g_ptr_array_new();
            const bool parsed = parse_separated(parser, parse_item, ",", arguments) && parser_expect(parser, ")");
            return parsed ? make_named_call(parser, &FUNCTIONS[i], token, arguments) : NULL;
        }
        names[i] = FUNCTIONS[i].name;
    }
    return syntax_error_at_function(parser->error, token, names, G_N_ELEMENTS(names));
}

/* CAST(value AS type), or date(value). */
static Node *parse_cast_call(Parser *parser)
{
    const bool is_named_first = !token_is(parser->next, "cast");
    TypeName *type_name = ARENA_ARRAY(parser->arena, TypeName, 1);

    *type_name = (TypeName){.token = *parser->next, .built_in = &TYPE_DATE};
    parser->next += 2;
    Node *operand = parse_item(parser);
    if (operand == NULL || (!is_named_first && !parser_expect(parser, "as"))) {
        return NULL;
    }
    Node *node = parser_cast(parser, is_named_first ? type_name : parse_type_name(parser, TYPE_IN_CAST), operand);
    return node != NULL && parser_expect(parser, ")") ? node : NULL;
}

/* Parses a literal such as date '2024-01-01'. It starts like a column or a call, so only the string tells them apart.
 * Returns NULL, without an error, if there is no string. */
static Node *try_typed_literal(Parser *parser)
{
    Parser trial = *parser;

    trial.error = NULL;
    const TypeName *type_name = parse_type_name(&trial, TYPE_BEFORE_LITERAL);
    if (type_name == NULL || trial.next->kind != TOKEN_STRING) {
        return NULL;
    }
    parser->next = trial.next + 1;
    return parser_cast(parser, type_name, parser_leaf(parser, NODE_STRING, trial.next));
}

static Node *parse_named(Parser *parser)
{
    const Token *token = parser->next;
    const bool is_reserved = token->kind == TOKEN_WORD && word_is_reserved(token->text);
    Node *literal = try_typed_literal(parser);

    if (literal != NULL) {
        return literal;
    }
    if (token_is(token + 1, "(") && (token_is(token, "cast") || token_is(token, "date"))) {
        return parse_cast_call(parser);
    }
    if (token_is(token + 1, "(") && (!is_reserved || token_is(token, "left") || token_is(token, "right"))) {
        return parse_call(parser);
    }
    if (is_reserved) {
        return syntax_error_at_keyword(parser->error, token);
    }
    if (token_is(token + 1, ".")) {
        token_error(parser->error, token, "only the word spoke can come before a dot");
        error_hint(parser->error, "write a column without its table, and a var as spoke.NAME");
        return NULL;
    }
    return parser_leaf(parser, NODE_COLUMN, parser->next++);
}

static Node *parse_primary(Parser *parser)
{
    const Token *token = parser->next;

    if (parser_accept(parser, "(")) {
        Node *inner = parse_item(parser);
        return inner != NULL && parser_expect(parser, ")") ? inner : NULL;
    }
    if (parser_accept(parser, "null")) {
        return parser_leaf(parser, NODE_NULL, token);
    }
    if (parser_accept(parser, "true") || parser_accept(parser, "false")) {
        return parser_leaf(parser, NODE_BOOLEAN, token);
    }
    if (token->kind == TOKEN_STRING || token->kind == TOKEN_NUMBER) {
        return parser_leaf(parser, token->kind == TOKEN_STRING ? NODE_STRING : NODE_NUMBER, parser->next++);
    }
    if (token_starts_var(token)) {
        return parse_var(parser, NODE_VAR);
    }
    return token_is_name(token) ? parse_named(parser) : syntax_error_at_token(parser->error, token, "a value");
}

static Node *parse_casts(Parser *parser)
{
    Node *node = parse_primary(parser);

    while (node != NULL && parser_accept(parser, "::")) {
        node = parser_cast(parser, parse_type_name(parser, TYPE_IN_CAST), node);
    }
    return node;
}

static Node *parse_signed(Parser *parser)
{
    const Token *token = parser->next;

    if (!parser_accept(parser, "-")) {
        return parse_casts(parser);
    }
    Node *operand = parse_nested(parser, parse_signed);
    if (operand == NULL || operand->kind != NODE_NUMBER) {
        return parser_call(parser, OPERATION_NEGATE, token, &operand, 1);
    }
    /* The sign becomes part of the literal. Otherwise the smallest bigint would be out of range. */
    const char *number = operand->token.text;
    operand->token.text = *number == '-' ? number + 1 : arena_text(parser->arena, g_strconcat("-", number, NULL));
    return operand;
}

Node *parse_term(Parser *parser)
{
    Node *node = parse_signed(parser);

    while (node != NULL && token_is(parser->next, "%")) {
        const Token *token = parser->next++;
        node = parser_call(parser, OPERATION_REMAINDER, token, (Node *[]){node, parse_signed(parser)}, 2);
    }
    return node;
}
