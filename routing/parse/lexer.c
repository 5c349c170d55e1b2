#include "routing/parse/lexer.h"

#include "base/text.h"

#include <string.h>

#define DIGITS "0123456789"

enum {
    SHOWN_CHARACTERS = 40
};

typedef struct {
    Arena *arena;
    const char *at;
    uint32_t position;
    GError **error;
} Lexer;

static bool starts_word(char byte)
{
    return g_ascii_isalpha(byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

static bool starts_with_pair(const char *at, const char *pair)
{
    return at[0] == pair[0] && at[1] == pair[1];
}

static bool is_operator_byte(char byte)
{
    return byte != '\0' && strchr("+-*/<>=~!@#%^&|`?", byte) != NULL;
}

static const char *word_end(const char *at)
{
    while (starts_word(*at) || g_ascii_isdigit(*at) || *at == '$') {
        at++;
    }
    return at;
}

static const char *number_end(const char *at)
{
    at += strspn(at, DIGITS);
    if (*at == '.') {
        at += 1 + strspn(at + 1, DIGITS);
    }
    if (g_ascii_tolower(*at) == 'e') {
        const char *exponent = at + (at[1] == '+' || at[1] == '-' ? 2 : 1);
        return g_ascii_isdigit(*exponent) ? exponent + strspn(exponent, DIGITS) : at;
    }
    return at;
}

/* As in PostgreSQL, `a=-1` has two operators but `a%-1` has one. A trailing sign is split off only if the rest has
 * nothing but the characters of standard SQL operators. */
static const char *operator_end(const char *start)
{
    const char *end = start;
    bool keeps_signs = false;

    while (is_operator_byte(*end) && !starts_with_pair(end, "--") && !starts_with_pair(end, "/*")) {
        keeps_signs = keeps_signs || strchr("~!@#%^&|`?", *end) != NULL;
        end++;
    }
    while (!keeps_signs && end > start + 1 && (end[-1] == '+' || end[-1] == '-')) {
        end--;
    }
    return end;
}

/* Comments can be nested. Returns NULL if this one is never closed. */
static const char *block_comment_end(const char *at)
{
    size_t depth = 0;

    while (*at != '\0') {
        if (starts_with_pair(at, "/*")) {
            depth++;
            at += 2;
        } else if (starts_with_pair(at, "*/")) {
            at += 2;
            if (--depth == 0) {
                return at;
            }
        } else {
            at++;
        }
    }
    return NULL;
}

static void advance(Lexer *lexer, const char *end)
{
    lexer->position += (uint32_t)g_utf8_strlen(lexer->at, end - lexer->at);
    lexer->at = end;
}

static Token take(Lexer *lexer, TokenKind kind, const char *end)
{
    const char *spelling = arena_copy(lexer->arena, lexer->at, (size_t)(end - lexer->at));
    const Token token = {kind, lexer->position, spelling, spelling};

    advance(lexer, end);
    return token;
}

static bool refuse(Lexer *lexer, const char *end, const char *message)
{
    const Token token = take(lexer, TOKEN_SYMBOL, end);

    token_error(lexer->error, &token, "%s", message);
    return false;
}

static bool skip_space(Lexer *lexer)
{
    for (;;) {
        const char *end = lexer->at + strspn(lexer->at, " \t\n\r\f");

        if (starts_with_pair(lexer->at, "--")) {
            end = lexer->at + strcspn(lexer->at, "\n\r");
        } else if (starts_with_pair(lexer->at, "/*")) {
            end = block_comment_end(lexer->at);
        }
        if (end == NULL) {
            return refuse(lexer, lexer->at + 2, "the comment is never closed");
        }
        if (end == lexer->at) {
            return true;
        }
        advance(lexer, end);
    }
}

static bool read_quoted(Lexer *lexer, TokenKind kind, Token *token)
{
    const char quote = *lexer->at;
    g_autoptr(GString) text = g_string_new(NULL);
    const char *at = lexer->at + 1;

    while (*at != quote || at[1] == quote) {
        if (*at == '\0') {
            refuse(lexer, at, "the quote is never closed");
            return error_hint(lexer->error, "close it with %c, and double any %c inside", quote, quote);
        }
        g_string_append_c(text, *at);
        at += *at == quote ? 2 : 1;
    }
    *token = take(lexer, kind, at + 1);
    token->text = arena_copy(lexer->arena, text->str, text->len);
    return true;
}

static bool read_word(Lexer *lexer, Token *token)
{
    const char *end = word_end(lexer->at);

    if (*end == '\'' && end == lexer->at + 1) {
        refuse(lexer, end + 1, "strings with a prefix are not supported in rules");
        return error_hint(lexer->error, "write a plain string; a backslash has no special meaning in it");
    }
    *token = take(lexer, TOKEN_WORD, end);
    token->text = arena_text(lexer->arena, g_ascii_strdown(token->spelling, -1));
    return true;
}

static bool read_token(Lexer *lexer, Token *token)
{
    const char *at = lexer->at;

    if (*at == '\'' || *at == '"') {
        return read_quoted(lexer, *at == '"' ? TOKEN_QUOTED_NAME : TOKEN_STRING, token);
    }
    if (starts_word(*at)) {
        return read_word(lexer, token);
    }
    if (g_ascii_isdigit(*at) || (*at == '.' && g_ascii_isdigit(at[1]))) {
        const char *end = number_end(at);

        if (starts_word(*end)) {
            return refuse(lexer, word_end(end), "a number must not be directly followed by a letter");
        }
        *token = take(lexer, TOKEN_NUMBER, end);
    } else if (is_operator_byte(*at)) {
        *token = take(lexer, TOKEN_SYMBOL, operator_end(at));
        token->text = token_is(token, "!=") ? "<>" : token->text;
    } else if (*at != '\0') {
        *token = take(lexer, TOKEN_SYMBOL, at + (starts_with_pair(at, "::") ? 2 : 1));
    } else {
        *token = take(lexer, TOKEN_END, at);
    }
    return true;
}

const Token *lexer_split(Arena *arena, const char *rule, GError **error)
{
    Lexer lexer = {arena, rule, 1, error};
    GArray *tokens = arena_adopt(arena, g_array_new(FALSE, FALSE, sizeof(Token)), (GDestroyNotify)g_array_unref);
    const char *invalid = NULL;
    Token token = {0};

    if (strlen(rule) > RULE_MAX_BYTES) {
        error_set(error, ERROR_CONFIG, "the rule is longer than %d bytes", RULE_MAX_BYTES);
        error_hint(error, "move long lists into the spokes' vars");
        return NULL;
    }
    if (!g_utf8_validate(rule, -1, &invalid)) {
        advance(&lexer, invalid);
        error_set(error, ERROR_CONFIG, "the rule is not valid UTF-8 (at character %u)", lexer.position);
        return NULL;
    }
    do {
        if (!skip_space(&lexer) || !read_token(&lexer, &token)) {
            return NULL;
        }
        g_array_append_val(tokens, token);
    } while (token.kind != TOKEN_END);
    return &g_array_index(tokens, Token, 0);
}

bool token_is(const Token *token, const char *text)
{
    return (token->kind == TOKEN_WORD || token->kind == TOKEN_SYMBOL) && strcmp(token->text, text) == 0;
}

bool token_is_name(const Token *token)
{
    return token->kind == TOKEN_WORD || token->kind == TOKEN_QUOTED_NAME;
}

bool word_is_reserved(const char *word)
{
    static const char reserved[] =
        " all analyse analyze and any array as asc asymmetric authorization binary both case cast check collate"
        " collation column concurrently constraint create cross current_catalog current_date current_role"
        " current_schema current_time current_timestamp current_user default deferrable desc distinct do else end"
        " except false fetch for foreign freeze from full grant group having ilike in initially inner intersect into"
        " is isnull join lateral leading left like limit localtime localtimestamp natural not notnull null offset on"
        " only or order outer overlaps placing primary references returning right select session_user similar some"
        " symmetric system_user table tablesample then to trailing true union unique user using variadic verbose when"
        " where window with ";
    g_autofree char *spaced = g_strconcat(" ", word, " ", NULL);

    return strstr(reserved, spaced) != NULL;
}

char *name_spelling(const char *name)
{
    g_autofree char *folded = g_ascii_strdown(name, -1);

    if (starts_word(*name) && *word_end(name) == '\0' && strcmp(name, folded) == 0 && !word_is_reserved(name)) {
        return g_strdup(name);
    }
    g_autoptr(GString) inside = g_string_new(name);
    g_string_replace(inside, "\"", "\"\"", 0);
    return g_strconcat("\"", inside->str, "\"", NULL);
}

char *token_place(const Token *token)
{
    if (token->kind == TOKEN_END) {
        return g_strdup_printf("(at the end of the rule, character %u)", token->position);
    }
    const glong length = g_utf8_strlen(token->spelling, -1);
    g_autofree char *shown = g_utf8_substring(token->spelling, 0, MIN(length, SHOWN_CHARACTERS));
    const char *quote = *shown == '"' || *shown == '\'' ? "" : "\"";

    return g_strdup_printf("(at %s%s%s%s, character %u)", quote, shown, length > SHOWN_CHARACTERS ? "..." : "", quote,
                           token->position);
}

void *token_error(GError **error, const Token *token, const char *format, ...)
{
    FORMAT_ARGUMENTS(message, g_strdup_vprintf);
    g_autofree char *place = token_place(token);

    error_set(error, ERROR_CONFIG, "%s %s", message, place);
    return NULL;
}
