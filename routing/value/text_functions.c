#include "routing/value/functions.h"

/* One step of a pattern. */
typedef enum {
    PIECE_END,
    PIECE_LITERAL,
    PIECE_ANY_ONE,
    PIECE_ANY_MANY,
    PIECE_BARE_ESCAPE, /* with nothing after it */
} PieceKind;

typedef struct {
    PieceKind kind;
    Datum literal;
} Piece;

typedef struct {
    Datum rest;
    Datum escape;
    Characters characters;
} Pattern;

static bool starts_with(Datum text, Datum prefix)
{
    return text.length >= prefix.length && memcmp(text.text, prefix.text, prefix.length) == 0;
}

static Datum take_bytes(Datum *text, uint32_t bytes)
{
    const Datum taken = datum_text(text->text, bytes);

    *text = datum_text(text->text + bytes, text->length - bytes);
    return taken;
}

/* Returns an empty datum for an empty text. */
static Datum take_character(Datum *text, Characters characters)
{
    const uint32_t bytes =
        text->length > 0 && characters == CHARACTERS_UTF8 ? (uint32_t)(g_utf8_next_char(text->text) - text->text) : 1;

    return take_bytes(text, MIN(bytes, text->length));
}

static Piece take_piece(Pattern *pattern)
{
    if (pattern->rest.length == 0) {
        return (Piece){.kind = PIECE_END};
    }
    const Datum first = take_character(&pattern->rest, pattern->characters);
    if (pattern->escape.length > 0 && starts_with(first, pattern->escape)) {
        const Datum escaped = take_character(&pattern->rest, pattern->characters);
        return (Piece){escaped.length > 0 ? PIECE_LITERAL : PIECE_BARE_ESCAPE, escaped};
    }
    if (*first.text == '%' || *first.text == '_') {
        return (Piece){.kind = *first.text == '%' ? PIECE_ANY_MANY : PIECE_ANY_ONE};
    }
    return (Piece){PIECE_LITERAL, first};
}

static Pattern pattern_of(const Datum *arguments, const FunctionCall *call)
{
    return (Pattern){arguments[1], arguments[2], call->characters};
}

static bool take_match(Datum *text, Piece piece, Characters characters)
{
    if (piece.kind == PIECE_END || text->length == 0) {
        return false;
    }
    const Datum character = take_character(text, characters);
    return piece.kind == PIECE_ANY_ONE || starts_with(character, piece.literal);
}

/* After a mismatch, only the latest % has to match more characters: it can match anything that an earlier one could. */
static Datum apply_like(const Datum *arguments, const FunctionCall *call)
{
    Pattern pattern = pattern_of(arguments, call);
    Datum text = arguments[0];
    Datum retried_pattern = datum_without_value(DATUM_NULL);
    Datum retried_text = text;

    for (;;) {
        const Piece piece = take_piece(&pattern);

        if (piece.kind == PIECE_BARE_ESCAPE) {
            return text.length > 0 ? datum_without_value(DATUM_FAILED) : datum_integer(false);
        }
        if (piece.kind == PIECE_END ? text.length == 0 : piece.kind == PIECE_ANY_MANY && pattern.rest.length == 0) {
            return datum_integer(true);
        }
        if (piece.kind == PIECE_ANY_MANY) {
            retried_pattern = pattern.rest;
            retried_text = text;
        } else if (!take_match(&text, piece, call->characters)) {
            if (retried_pattern.state == DATUM_NULL || take_character(&retried_text, call->characters).length == 0) {
                return datum_integer(false);
            }
            pattern.rest = retried_pattern;
            text = retried_text;
        }
    }
}

static ArgumentError check_pattern(const Datum *arguments, const FunctionCall *call)
{
    Pattern pattern = pattern_of(arguments, call);
    Datum escape = pattern.escape;
    bool is_past_prefix = false;

    if (take_character(&escape, call->characters).length < pattern.escape.length) {
        return (ArgumentError){"ESCAPE takes one character, or none", 2};
    }
    for (Piece piece = take_piece(&pattern); piece.kind != PIECE_END; piece = take_piece(&pattern)) {
        if (piece.kind == PIECE_BARE_ESCAPE) {
            return (ArgumentError){"the pattern ends with its escape character", 1};
        }
        const bool counts = piece.kind == PIECE_ANY_ONE || (piece.kind == PIECE_LITERAL && is_past_prefix);
        if (counts && call->characters == CHARACTERS_UNKNOWN) {
            return (ArgumentError){"in the source's encoding, a pattern may have only one wildcard: % at the end", 1};
        }
        is_past_prefix = is_past_prefix || piece.kind == PIECE_ANY_MANY;
    }
    return (ArgumentError){0};
}

static void like_prefix(const Datum *arguments, const FunctionCall *call, GString *prefix)
{
    Pattern pattern = pattern_of(arguments, call);

    for (Piece piece = take_piece(&pattern); piece.kind == PIECE_LITERAL; piece = take_piece(&pattern)) {
        g_string_append_len(prefix, piece.literal.text, piece.literal.length);
    }
}

/* Returns how many characters it took. */
static int64_t take_characters(Datum *text, int64_t count, Characters characters)
{
    int64_t taken = 0;

    while (taken < count && take_character(text, characters).length > 0) {
        taken++;
    }
    return taken;
}

static Datum apply_left(const Datum *arguments, const FunctionCall *call)
{
    int64_t count = arguments[1].integer;
    Datum rest = arguments[0];

    if (count < 0) {
        count += take_characters(&rest, INT64_MAX, call->characters);
        rest = arguments[0];
    }
    take_characters(&rest, count, call->characters);
    return datum_text(arguments[0].text, arguments[0].length - rest.length);
}

static Datum apply_starts_with(const Datum *arguments, G_GNUC_UNUSED const FunctionCall *call)
{
    return datum_integer(starts_with(arguments[0], arguments[1]));
}

static void starts_with_prefix(const Datum *arguments, G_GNUC_UNUSED const FunctionCall *call, GString *prefix)
{
    g_string_append_len(prefix, arguments[1].text, arguments[1].length);
}

const Function FUNCTION_LIKE = {.apply = apply_like, .check_arguments = check_pattern, .prefix = like_prefix};
const Function FUNCTION_LEFT = {.apply = apply_left};
const Function FUNCTION_STARTS_WITH = {.apply = apply_starts_with, .prefix = starts_with_prefix};
