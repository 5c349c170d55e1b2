#include "routing/unexpected.h"

#include <string.h>

typedef struct {
    const char *word;
    const char *message;
} Refusal;

static const Refusal CONSTRUCTS[] = {
    {"like", "LIKE is not supported in rules yet"},
    {"distinct", "IS DISTINCT FROM is not supported in rules yet"},
    {"ilike", "ILIKE is not supported in rules"},
    {"similar", "SIMILAR TO is not supported in rules"},
    {"symmetric", "BETWEEN SYMMETRIC is not supported in rules"},
    {"case", "CASE is not supported in rules"},
    {"collate", "COLLATE is not supported in rules"},
    {"select", "subqueries are not supported in rules"},
    {"::", "casts are not supported in rules"},
};

static const char *const PLANNED_FUNCTIONS[] = {"left", "starts_with", "coalesce", "bucket", NULL};

static bool is_foreign_operator(const Token *token)
{
    static const char *const known[] = {"=", "<>", "<", "<=", ">", ">=", "%", NULL};

    return token->kind == TOKEN_SYMBOL && strchr("+-*/<>=~!@#%^&|?", token->text[0]) != NULL &&
           !g_strv_contains(known, token->text);
}

static void *unexpected_operator(GError **error, const Token *token)
{
    token_error(error, token, "the operator %s is not supported in rules", token->text);
    if (token_is(token, "==")) {
        error_hint(error, "write =");
    } else if (token_is(token, "%-") || token_is(token, "!=-")) {
        error_hint(error, "put a space before the minus sign");
    }
    return NULL;
}

void *unexpected_token(GError **error, const Token *token, const char *expected)
{
    for (size_t i = 0; i < G_N_ELEMENTS(CONSTRUCTS); i++) {
        if (token_is(token, CONSTRUCTS[i].word)) {
            return token_error(error, token, "%s", CONSTRUCTS[i].message);
        }
    }
    if (is_foreign_operator(token)) {
        return unexpected_operator(error, token);
    }
    return token_error(error, token, "expected %s", expected);
}

void *unexpected_function(GError **error, const Token *name)
{
    return token_error(error, name, "%s() is not supported in rules%s", name->text,
                       g_strv_contains(PLANNED_FUNCTIONS, name->text) ? " yet" : "");
}
