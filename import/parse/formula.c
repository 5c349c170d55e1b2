#include "import/parse/formula.h"

#include "import/parse/names.h"

#include <string.h>

#define COMPARISONS "= <> != < <= > >="
#define ARITHMETIC "+ - * / \\"
/* Functions whose first argument is a column in any real use. */
#define READS_A_COLUMN                                                                                             \
    "@AFTER @BEFORE @CASE @COLTEST @COMPUTE @NUMSTR @STREXT @STRLEN @STRLTRIM @STRNUM @STRRTRIM @STRSUB @STRTRIM " \
    "@STRUP "                                                                                                      \
    "@VALONEOF"

/* From the loosest to the tightest. */
static const char *const OPERATORS[] = {"OR", "AND", COMPARISONS, "+ -", "* / \\"};

enum {
    LEVEL_OF_COMPARISONS = 2
};

typedef struct {
    Importer *importer;
    const PrmToken *at;
    QuoteStyle quotes;
    unsigned depth;
    GError **error;
} FormulaParser;

const Formula *formula_leaf(Arena *arena, FormulaKind kind, const char *text)
{
    Formula *leaf = ARENA_ARRAY(arena, Formula, 1);

    *leaf = (Formula){kind, text, NULL, 0, 0, 1};
    return leaf;
}

const Formula *formula_call(Arena *arena, const char *name, const Formula *const *operands, guint count)
{
    Formula *call = ARENA_ARRAY(arena, Formula, 1);

    *call = (Formula){FORMULA_CALL, name, ARENA_ARRAY(arena, const Formula *, count), count, 1, 1};
    for (guint i = 0; i < count; i++) {
        call->operands[i] = operands[i];
        call->height = MAX(call->height, operands[i]->height + 1);
        call->size += operands[i]->size;
    }
    return call;
}

bool formula_is(const Formula *formula, const char *names)
{
    return formula->kind == FORMULA_CALL && word_is_among(formula->text, names);
}

bool formula_is_integer(const Formula *formula, gint64 *value)
{
    return formula->kind == FORMULA_NUMBER &&
           g_ascii_string_to_signed(formula->text, 10, -G_MAXINT64, G_MAXINT64, value, NULL);
}

void formula_add_columns(const Formula *formula, GPtrArray *columns)
{
    if (formula->kind == FORMULA_COLUMN) {
        texts_add_once(columns, formula->text);
    }
    for (guint i = 0; i < formula->count; i++) {
        formula_add_columns(formula->operands[i], columns);
    }
}

static const Formula *take_level(FormulaParser *parser, size_t level);

static const Formula *refuse_depth(const FormulaParser *parser)
{
    place_error(parser->error, parser->at->place, "the expression is nested over %d levels deep", FORMULA_MAX_DEPTH);
    return NULL;
}

static const Formula *take_nested(FormulaParser *parser, size_t level)
{
    if (++parser->depth > FORMULA_MAX_DEPTH) {
        return refuse_depth(parser);
    }
    const Formula *formula = take_level(parser, level);
    parser->depth--;
    return formula;
}

/* Some arguments are keywords, such as the NULL of @COLSTAT (NULL). They become strings. */
static const Formula *take_argument(FormulaParser *parser, const char *function, guint index)
{
    Arena *arena = parser->importer->arena;
    const bool is_keyword = g_str_equal(function, "@COLSTAT") || (g_str_equal(function, "@COLTEST") && index > 0) ||
                            (g_str_equal(function, "@STRNUM") && index == 1);

    if (is_keyword && parser->at->kind == PRM_WORD) {
        return formula_leaf(arena, FORMULA_STRING, parser->at++->text);
    }
    if (parser->at->kind == PRM_QUOTED && word_is_among(function, "@GETENV @TOKEN")) {
        return formula_leaf(arena, FORMULA_STRING, parser->at++->text);
    }
    if (parser->at->kind == PRM_QUOTED && parser->at->text[0] != '\0' && prm_is(parser->at + 1, ", )") && index == 0 &&
        parser->quotes != QUOTES_STRING && word_is_among(function, READS_A_COLUMN)) {
        return formula_leaf(arena, FORMULA_COLUMN, prm_column_take(arena, &parser->at));
    }
    return take_nested(parser, 0);
}

static const Formula *take_call(FormulaParser *parser)
{
    Arena *arena = parser->importer->arena;
    g_autofree char *upper = g_ascii_strup(parser->at++->text, -1);
    const char *name = arena_format(arena, "@%s", upper);
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();

    if (prm_take(&parser->at, "(") && !prm_take(&parser->at, ")")) {
        do {
            const Formula *argument = take_argument(parser, name, arguments->len);

            if (argument == NULL) {
                return NULL;
            }
            g_ptr_array_add(arguments, (void *)argument);
        } while (prm_take(&parser->at, ","));
        if (!prm_take(&parser->at, ")")) {
            prm_expected(parser->at, "a comma or a closing parenthesis", parser->error);
            return NULL;
        }
    }
    return formula_call(arena, name, (const Formula **)arguments->pdata, arguments->len);
}

static bool is_string(const FormulaParser *parser, const PrmToken *token)
{
    if (token->kind != PRM_QUOTED || parser->quotes == QUOTES_NAME) {
        return token->kind == PRM_STRING;
    }
    if (parser->quotes != QUOTES_UNKNOWN) {
        return parser->quotes == QUOTES_STRING || prm_is(token - 1, COMPARISONS);
    }
    if (prm_is(token + 1, COMPARISONS " " ARITHMETIC) || prm_is(token - 1, ARITHMETIC " < <= > >=")) {
        return false;
    }
    importer_note(parser->importer, token->place,
                  "text in double quotes is read as a string, as before GoldenGate 12; if it is a column, add "
                  "USEANSISQLQUOTES above");
    return true;
}

static const Formula *take_leaf(FormulaParser *parser)
{
    Arena *arena = parser->importer->arena;
    const PrmToken *token = parser->at;

    if (is_string(parser, token)) {
        return formula_leaf(arena, FORMULA_STRING, parser->at++->text);
    }
    if (token->kind == PRM_WORD && token->text[strspn(token->text, G_CSET_DIGITS ".")] == '\0') {
        const char *digits = parser->at++->text;

        while (digits[0] == '0' && g_ascii_isdigit(digits[1])) {
            digits++;
        }
        return formula_leaf(arena, FORMULA_NUMBER, digits);
    }
    if (prm_is(token, ".") && token[1].kind == PRM_WORD && !token[1].is_spaced &&
        token[1].text[strspn(token[1].text, G_CSET_DIGITS)] == '\0') {
        parser->at += 2;
        return formula_leaf(arena, FORMULA_NUMBER, arena_format(arena, "0.%s", token[1].text));
    }
    const bool is_name = token->kind != PRM_WORD || g_ascii_isalpha(token->text[0]) || token->text[0] == '_' ||
                         (unsigned char)token->text[0] >= 0x80;
    const char *column = is_name ? prm_column_take(arena, &parser->at) : NULL;
    if (column == NULL) {
        prm_expected(token, "a column, a constant or a function", parser->error);
        return NULL;
    }
    if (prm_take(&parser->at, ".") && prm_column_take(arena, &parser->at) != NULL) {
        return formula_call(arena, g_str_equal(column, "before") ? "@BEFORE" : "@GETVAL", NULL, 0);
    }
    return formula_leaf(arena, FORMULA_COLUMN, column);
}

static const Formula *take_operand(FormulaParser *parser)
{
    Arena *arena = parser->importer->arena;

    if (prm_is(parser->at, "@") && parser->at[1].kind == PRM_WORD) {
        parser->at++;
        return take_call(parser);
    }
    if (prm_take(&parser->at, "NOT")) {
        const Formula *operand = take_nested(parser, LEVEL_OF_COMPARISONS);
        return operand != NULL ? CALL_OF(arena, "NOT", operand) : NULL;
    }
    if (prm_is(parser->at, "+ -")) {
        const char *sign = parser->at++->text;
        const Formula *operand = take_nested(parser, G_N_ELEMENTS(OPERATORS));
        return operand != NULL && *sign == '-' ? CALL_OF(arena, "NEGATE", operand) : operand;
    }
    if (!prm_take(&parser->at, "(")) {
        return take_leaf(parser);
    }
    const Formula *inner = take_nested(parser, 0);
    return inner == NULL || prm_take(&parser->at, ")") ||
                   prm_expected(parser->at, "an operator or a closing parenthesis", parser->error)
               ? inner
               : NULL;
}

static const Formula *take_level(FormulaParser *parser, size_t level)
{
    if (level == G_N_ELEMENTS(OPERATORS)) {
        return take_operand(parser);
    }
    Arena *arena = parser->importer->arena;
    g_autoptr(GPtrArray) chain = g_ptr_array_new();
    const Formula *left = take_level(parser, level + 1);

    while (left != NULL && left->height <= FORMULA_MAX_DEPTH && prm_take(&parser->at, OPERATORS[level])) {
        const char *name = prm_is(parser->at - 1, "!=") ? "<>" : parser->at[-1].text;
        const Formula *right = take_level(parser, level + 1);

        g_ptr_array_add(chain, (void *)left);
        left = right == NULL || level < LEVEL_OF_COMPARISONS ? right : CALL_OF(arena, name, left, right);
    }
    if (left != NULL && level < LEVEL_OF_COMPARISONS && chain->len > 0) {
        g_ptr_array_add(chain, (void *)left);
        left = formula_call(arena, OPERATORS[level], (const Formula **)chain->pdata, chain->len);
    }
    return left != NULL && left->height > FORMULA_MAX_DEPTH ? refuse_depth(parser) : left;
}

const Formula *formula_take(Importer *importer, const PrmToken **at, QuoteStyle quotes, GError **error)
{
    FormulaParser parser = {importer, *at, quotes, 0, error};
    const Formula *formula = take_level(&parser, 0);

    *at = parser.at;
    return formula;
}
