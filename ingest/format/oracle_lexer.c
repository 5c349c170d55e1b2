#include "ingest/format/oracle_lexer.h"

#include "config/oracle_name.h"

static bool accept_text(Cursor *in, const char *text)
{
    const bool found = cursor_left(in) >= strlen(text) && memcmp(in->at, text, strlen(text)) == 0;

    in->at += found ? strlen(text) : 0;
    return found;
}

/* Moves past `end`, and returns what is before it. */
static Cursor take_until(Cursor *in, const char *end)
{
    const uint8_t *found = memmem(in->at, cursor_left(in), end, strlen(end));
    const Cursor taken = cursor_take(in, found != NULL ? (size_t)(found - in->at) : UINT64_MAX);

    cursor_take(in, strlen(end));
    return taken;
}

/* Oracle's log ends a statement with a NUL. */
static void skip_space(Cursor *in)
{
    while (cursor_left(in) > 0) {
        if (accept_text(in, "--")) {
            while (cursor_left(in) > 0 && cursor_u8(in) != '\n') {
            }
        } else if (accept_text(in, "/*")) {
            take_until(in, "*/");
        } else if (g_ascii_isspace(*in->at) || *in->at == '\0') {
            cursor_u8(in);
        } else {
            return;
        }
    }
}

static Cursor take_word(Cursor *in)
{
    size_t length = 0;

    for (const uint8_t *at = in->at; at < in->end; at++, length++) {
        if (!g_ascii_isalnum(*at) && *at != '_' && *at != '$' && *at != '#' && *at < 0x80) {
            break;
        }
    }
    return cursor_take(in, length);
}

static bool spells(Cursor token, const char *word, size_t length)
{
    return cursor_left(&token) == length && g_ascii_strncasecmp((const char *)token.at, word, length) == 0;
}

/* As in q'[it's]'. */
static Cursor take_delimited_string(Cursor *in)
{
    static const char opening[] = "[{(<";
    const char delimiter = (char)cursor_u8(in);
    const char *bracket = delimiter != '\0' ? strchr(opening, delimiter) : NULL;
    char end[] = {delimiter, '\'', '\0'};

    if (bracket != NULL) {
        end[0] = "]})>"[bracket - opening];
    }
    return take_until(in, end);
}

/* A quote that is doubled reads as two strings, which does no harm here. */
static SqlTokenKind read_token(Cursor *in, Cursor *token)
{
    *token = take_word(in);
    if ((spells(*token, "Q", 1) || spells(*token, "NQ", 2)) && accept_text(in, "'")) {
        *token = take_delimited_string(in);
        return SQL_TOKEN_STRING;
    }
    if (cursor_left(token) > 0) {
        return SQL_TOKEN_WORD;
    }
    if (accept_text(in, "\"")) {
        *token = take_until(in, "\"");
        return SQL_TOKEN_QUOTED_NAME;
    }
    if (accept_text(in, "'")) {
        *token = take_until(in, "'");
        return SQL_TOKEN_STRING;
    }
    *token = cursor_take(in, 1);
    return SQL_TOKEN_SYMBOL;
}

void oracle_lexer_next(OracleLexer *lexer)
{
    Cursor *in = &lexer->rest;

    for (skip_space(in); accept_text(in, ";"); skip_space(in)) {
        skip_space(in);
        if (cursor_left(in) > 0 && *in->at != ';') {
            cursor_fail(in);
        }
    }
    lexer->kind = cursor_left(in) > 0 ? read_token(in, &lexer->token) : SQL_TOKEN_END;
}

OracleLexer oracle_lexer_start(const char *statement, size_t length)
{
    OracleLexer lexer = {.rest = cursor_over(statement, length)};

    oracle_lexer_next(&lexer);
    return lexer;
}

static bool accept_phrase(OracleLexer *lexer, const char *phrase)
{
    OracleLexer ahead = *lexer;

    do {
        const size_t length = strcspn(phrase, " |");

        if ((ahead.kind != SQL_TOKEN_WORD && ahead.kind != SQL_TOKEN_SYMBOL) || !spells(ahead.token, phrase, length)) {
            return false;
        }
        oracle_lexer_next(&ahead);
        phrase += length;
    } while (*phrase++ == ' ');
    *lexer = ahead;
    return true;
}

bool oracle_lexer_accept(OracleLexer *lexer, const char *phrases)
{
    while (!accept_phrase(lexer, phrases)) {
        phrases = strchr(phrases, '|');
        if (phrases == NULL) {
            return false;
        }
        phrases++;
    }
    return true;
}

bool oracle_lexer_sees(const OracleLexer *lexer, const char *phrases)
{
    OracleLexer ahead = *lexer;

    return oracle_lexer_accept(&ahead, phrases);
}

char *oracle_lexer_take_name(OracleLexer *lexer)
{
    const bool is_quoted = lexer->kind == SQL_TOKEN_QUOTED_NAME;
    const char *text = (const char *)lexer->token.at;
    const size_t length = cursor_left(&lexer->token);

    if ((!is_quoted && lexer->kind != SQL_TOKEN_WORD) || length == 0 || !g_utf8_validate_len(text, length, NULL)) {
        cursor_fail(&lexer->rest);
        lexer->kind = SQL_TOKEN_END;
        return NULL;
    }
    g_autofree char *stored = is_quoted ? g_strndup(text, length) : g_utf8_strup(text, (gssize)length);
    oracle_lexer_next(lexer);
    return oracle_name_fold(stored, strlen(stored));
}

void oracle_lexer_skip(OracleLexer *lexer)
{
    int64_t depth = 0;

    do {
        if (lexer->kind == SQL_TOKEN_SYMBOL) {
            depth += spells(lexer->token, "(", 1) - spells(lexer->token, ")", 1);
        }
        oracle_lexer_next(lexer);
    } while (depth > 0 && lexer->kind != SQL_TOKEN_END);
    if (depth != 0) {
        cursor_fail(&lexer->rest);
    }
}
