/* Errors for a word that the grammar has no place for. They name the parts of SQL that rules do not support. */
#include "routing/parse/token_reader.h"

#include "base/suggest.h"

typedef struct {
    const char *word;
    const char *message;
} UnsupportedWord;

static const UnsupportedWord CONSTRUCTS[] = {
    {"ilike", "ILIKE is not supported in rules"},
    {"similar", "SIMILAR TO is not supported in rules"},
    {"case", "CASE is not supported in rules"},
    {"collate", "COLLATE is not supported in rules"},
    {"select", "subqueries are not supported in rules"},
    {"at", "AT TIME ZONE is not supported in rules"},
    {"[", "arrays are supported in rules only after ANY and ALL"},
};

/* The functions and keywords of SQL that give the current time. */
static bool is_clock(const Token *token)
{
    return g_regex_match_simple(
        "^(now|current_date|(current_|local)time(stamp)?|(clock|statement|transaction)_timestamp)\\z", token->text, 0,
        0);
}

static void *refuse_clock(GError **error, const Token *token, const char *suffix)
{
    token_error(error, token, "%s%s cannot be used in a rule, because its value changes", token->text, suffix);
    error_hint(error, FIXED_TIME_HINT);
    return NULL;
}

void *syntax_error_at_token(GError **error, const Token *token, const char *expected)
{
    static const char *const operators[] = {"=", "<>", "<", "<=", ">", ">=", "%", NULL};

    for (size_t i = 0; i < G_N_ELEMENTS(CONSTRUCTS); i++) {
        if (token_is(token, CONSTRUCTS[i].word)) {
            return token_error(error, token, "%s", CONSTRUCTS[i].message);
        }
    }
    if (token->kind != TOKEN_SYMBOL || strchr("+-*/<>=~!@#%^&|?", token->text[0]) == NULL ||
        g_strv_contains(operators, token->text)) {
        return token_error(error, token, "expected %s", expected);
    }
    token_error(error, token, "the operator %s is not supported in rules", token->text);
    if (token_is(token, "==")) {
        error_hint(error, "write =");
    } else if (token_is(token, "%-") || token_is(token, "!=-")) {
        error_hint(error, "put a space before the minus sign");
    }
    return NULL;
}

void *syntax_error_at_keyword(GError **error, const Token *keyword)
{
    if (is_clock(keyword)) {
        return refuse_clock(error, keyword, "");
    }
    syntax_error_at_token(error, keyword, "a value, not a keyword");
    error_hint(error, "a column of that name is written \"%s\"", keyword->text);
    return NULL;
}

void *syntax_error_at_function(GError **error, const Token *name, const char *const *known, size_t count)
{
    if (is_clock(name)) {
        return refuse_clock(error, name, "()");
    }
    const char *nearest = suggest_nearest(name->text, known, count);

    token_error(error, name, "%s() is not supported in rules", name->text);
    if (nearest != NULL) {
        error_hint(error, "did you mean %s()?", nearest);
    } else {
        error_hint(error, "route by a column that holds the value: a stored generated one (from PostgreSQL 18 on), or "
                          "one that a trigger fills");
    }
    return NULL;
}
