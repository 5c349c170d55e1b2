#include "import/text/tokens.h"

#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"

typedef struct {
    const char *at;
    PrmPlace place;
    bool starts_line;
} PrmLexer;

GArray *tokens_new(void)
{
    /* Reserved room makes GLib write the zeroed element, which is the PRM_END, also while the array is empty. */
    return g_array_sized_new(TRUE, FALSE, sizeof(PrmToken), 1);
}

/* The signs are those that Oracle allows in a name, and those that MACROCHAR may choose. */
static bool is_in_word(const char *at)
{
    return g_ascii_isalnum(*at) || (*at != '\0' && strchr("_$#%^~|`", *at) != NULL) ||
           ((unsigned char)*at >= 0x80 && strncmp(at, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) != 0);
}

/* COMMENT is also a usual name for a column, which may be first on its line. */
static bool starts_comment(const PrmLexer *lexer)
{
    const size_t length = strlen("COMMENT");

    if (lexer->starts_line && g_ascii_strncasecmp(lexer->at, "COMMENT", length) == 0 &&
        !is_in_word(lexer->at + length)) {
        return strchr("=,)", lexer->at[length + strspn(lexer->at + length, " \t")]) == NULL;
    }
    return lexer->at[0] == '-' && lexer->at[1] == '-';
}

/* Returns whether there was any. */
static bool skip_space(PrmLexer *lexer)
{
    const char *start = lexer->at;

    while (*lexer->at != '\0' && *lexer->at != '\n') {
        if ((unsigned char)*lexer->at <= ' ') {
            lexer->at++;
        } else if (strncmp(lexer->at, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0) {
            lexer->at += strlen(NO_BREAK_SPACE);
        } else if (starts_comment(lexer)) {
            lexer->at += strcspn(lexer->at, "\n");
        } else {
            break;
        }
    }
    return lexer->at > start;
}

static PrmTokenKind read_quoted(PrmLexer *lexer, GString *text)
{
    const char quote = *lexer->at++;
    const char *inside = lexer->at;

    for (; *lexer->at != '\0' && *lexer->at != '\n'; lexer->at++) {
        if (*lexer->at == quote && *++lexer->at != quote) {
            return quote == '"' ? PRM_QUOTED : PRM_STRING;
        }
        g_string_append_c(text, *lexer->at);
    }
    /* The rest of the line may still end a statement, such as one with SQL over several lines. */
    lexer->at = inside;
    return PRM_BROKEN;
}

static PrmTokenKind read_token(PrmLexer *lexer, GString *text)
{
    const char *start = lexer->at;
    const char *point = start + strspn(start, G_CSET_DIGITS);

    if (*start == '"' || *start == '\'') {
        return read_quoted(lexer, text);
    }
    lexer->at = *point == '.' && g_ascii_isdigit(point[1]) ? point + 1 : start;
    while (is_in_word(lexer->at)) {
        lexer->at++;
    }
    const bool is_word = lexer->at > start;
    if (!is_word) {
        lexer->at += (strchr("<>!", start[0]) != NULL && start[1] == '=') || strncmp(start, "<>", 2) == 0 ? 2 : 1;
    }
    g_string_append_len(text, start, lexer->at - start);
    return is_word ? PRM_WORD : *start == '\n' ? PRM_LINE_END : PRM_SYMBOL;
}

GArray *tokens_split(Arena *arena, const char *file, const char *text)
{
    GArray *tokens = tokens_new();
    g_autoptr(GString) spelling = g_string_new(NULL);
    PrmLexer lexer = {text, {file, 1}, true};

    for (bool is_spaced = skip_space(&lexer); *lexer.at != '\0'; is_spaced = skip_space(&lexer)) {
        PrmToken token = {read_token(&lexer, g_string_truncate(spelling, 0)), is_spaced || lexer.starts_line, "",
                          lexer.place};

        token.kind = g_utf8_validate(spelling->str, -1, NULL) ? token.kind : PRM_BROKEN;
        token.text = token.kind == PRM_BROKEN ? "" : arena_copy(arena, spelling->str, spelling->len);
        lexer.starts_line = token.kind == PRM_LINE_END;
        lexer.place.line += lexer.starts_line;
        if (lexer.starts_line && tokens->len > 0 && prm_is(&g_array_index(tokens, PrmToken, tokens->len - 1), "&")) {
            g_array_set_size(tokens, tokens->len - 1);
        } else {
            g_array_append_val(tokens, token);
        }
    }
    return tokens;
}

bool prm_is(const PrmToken *token, const char *words)
{
    return (token->kind == PRM_WORD || token->kind == PRM_SYMBOL) && word_is_among(token->text, words);
}

bool prm_take(const PrmToken **at, const char *words)
{
    const bool is_there = prm_is(*at, words);

    *at += is_there;
    return is_there;
}

const char *prm_take_text(Arena *arena, const PrmToken **at)
{
    GString *text = g_string_new(NULL);

    for (const PrmToken *first = *at;
         (*at)->kind > PRM_LINE_END && !prm_is(*at, ", ;") && (*at == first || !(*at)->is_spaced); ++*at) {
        g_string_append(text, (*at)->text);
    }
    return arena_text(arena, g_string_free(text, FALSE));
}

int prm_take_number(const PrmToken **at)
{
    guint64 number = 0;

    if ((*at)->kind != PRM_WORD || !g_ascii_string_to_unsigned((*at)->text, 10, 0, G_MAXINT, &number, NULL)) {
        return -1;
    }
    ++*at;
    return (int)number;
}

bool prm_expected(const PrmToken *token, const char *what, GError **error)
{
    if (token->kind != PRM_BROKEN) {
        return place_error(error, token->place, "expected %s", what);
    }
    place_error(error, token->place, "a quote is not closed on its line, or the text is not UTF-8");
    return error_hint(error, "close the quote; or name the encoding in the first line, such as CHARSET ISO-8859-1");
}
