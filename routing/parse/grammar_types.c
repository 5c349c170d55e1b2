/* Parses the names of types, in casts and before literals. */
#include "routing/parse/token_reader.h"

enum {
    MAX_MODIFIERS = 2,
    REAL_BITS = 24,
    DOUBLE_BITS = 53,
};

typedef struct {
    const char *word;
    const ValueType *type;
    size_t modifiers; /* at most */
} TypeSpelling;

static const TypeSpelling SPELLINGS[] = {
    {"boolean", &TYPE_BOOLEAN, 0},     {"bool", &TYPE_BOOLEAN, 0},
    {"smallint", &TYPE_SMALLINT, 0},   {"int2", &TYPE_SMALLINT, 0},
    {"integer", &TYPE_INTEGER, 0},     {"int", &TYPE_INTEGER, 0},
    {"int4", &TYPE_INTEGER, 0},        {"bigint", &TYPE_BIGINT, 0},
    {"int8", &TYPE_BIGINT, 0},         {"numeric", &TYPE_NUMERIC, 2},
    {"decimal", &TYPE_NUMERIC, 2},     {"dec", &TYPE_NUMERIC, 2},
    {"real", &TYPE_REAL, 0},           {"float4", &TYPE_REAL, 0},
    {"float8", &TYPE_DOUBLE, 0},       {"float", &TYPE_DOUBLE, 1},
    {"double", &TYPE_DOUBLE, 0},       {"text", &TYPE_TEXT, 0},
    {"varchar", &TYPE_VARCHAR, 1},     {"character", &TYPE_CHAR, 1},
    {"char", &TYPE_CHAR, 1},           {"bpchar", &TYPE_CHAR, 1},
    {"uuid", &TYPE_UUID, 0},           {"date", &TYPE_DATE, 0},
    {"timestamp", &TYPE_TIMESTAMP, 1}, {"timestamptz", &TYPE_TIMESTAMPTZ, 1},
};

typedef struct {
    guint64 values[MAX_MODIFIERS];
    size_t count;
} Modifiers;

static bool parse_modifiers(Parser *parser, size_t most, Modifiers *modifiers)
{
    if (most == 0 || !parser_accept(parser, "(")) {
        return true;
    }
    do {
        const Token *token = parser->next;

        if (token->kind != TOKEN_NUMBER ||
            !g_ascii_string_to_unsigned(token->text, 10, 0, INT32_MAX, &modifiers->values[modifiers->count++], NULL)) {
            syntax_error_at_token(parser->error, token, "a length or a precision");
            return false;
        }
        parser->next++;
    } while (modifiers->count < MIN(most, MAX_MODIFIERS) && parser_accept(parser, ","));
    return parser_expect(parser, ")");
}

static bool parse_time_zone(Parser *parser, TypeName *name)
{
    if (parser_accept(parser, "with")) {
        name->built_in = &TYPE_TIMESTAMPTZ;
    } else if (!parser_accept(parser, "without")) {
        return true;
    }
    return parser_expect(parser, "time") && parser_expect(parser, "zone");
}

static const char *spell_modified(Arena *arena, const ValueType *type, Modifiers modifiers)
{
    GString *sql = g_string_new(type->name);

    for (size_t i = 0; i < modifiers.count; i++) {
        g_string_append_printf(sql, "%c%" G_GUINT64_FORMAT, i == 0 ? '(' : ',', modifiers.values[i]);
    }
    return arena_text(arena, g_string_free(g_string_append_c(sql, ')'), FALSE));
}

/* Parses the rest of the name, after its first word. */
static bool parse_built_in(Parser *parser, const TypeSpelling *spelling, TypePlace place, TypeName *name)
{
    const bool is_char = token_is(&name->token, "char") || token_is(&name->token, "character");
    Modifiers modifiers = {0};

    name->built_in = is_char && parser_accept(parser, "varying") ? &TYPE_VARCHAR : spelling->type;
    if ((token_is(&name->token, "double") && !parser_expect(parser, "precision")) ||
        !parse_modifiers(parser, spelling->modifiers, &modifiers) ||
        (name->built_in == &TYPE_TIMESTAMP && !parse_time_zone(parser, name))) {
        return false;
    }
    if (is_char && name->built_in == &TYPE_CHAR && modifiers.count == 0 && place == TYPE_IN_CAST) {
        modifiers = (Modifiers){{1}, 1};
    }
    if (name->built_in == &TYPE_DOUBLE && modifiers.count > 0 && modifiers.values[0] <= DOUBLE_BITS) {
        name->built_in = modifiers.values[0] <= REAL_BITS ? &TYPE_REAL : &TYPE_DOUBLE;
    } else if (modifiers.count > 0) {
        name->modified = spell_modified(parser->arena, name->built_in, modifiers);
    }
    return true;
}

const TypeName *parse_type_name(Parser *parser, TypePlace place)
{
    const Token *token = parser->next;
    const char *schema = NULL;

    if (token_is_name(token) && token_is(token + 1, ".")) {
        schema = token->text;
        token += 2;
    }
    if (!token_is_name(token) || (token->kind == TOKEN_WORD && word_is_reserved(token->text))) {
        return syntax_error_at_token(parser->error, token, "the name of a type");
    }
    TypeName *name = ARENA_ARRAY(parser->arena, TypeName, 1);
    *name = (TypeName){.token = *token, .schema = schema};
    parser->next = token + 1;
    for (size_t i = 0; (schema == NULL || strcmp(schema, "pg_catalog") == 0) && i < G_N_ELEMENTS(SPELLINGS); i++) {
        if (token_is(token, SPELLINGS[i].word)) {
            return parse_built_in(parser, &SPELLINGS[i], place, name) ? name : NULL;
        }
    }
    return name;
}
