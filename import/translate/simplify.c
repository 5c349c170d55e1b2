#include "import/translate/simplify.h"

#include <string.h>

static const struct {
    const char *names;
    guint fewest;
    guint most;
} FUNCTIONS[] = {
    {"@NULL @PRESENT @ABSENT @DATENOW", 0, 0},
    {"@AFTER @COLSTAT @COMPUTE @NUMSTR @STRLEN @STRLTRIM @STRRTRIM @STRTRIM @STRUP", 1, 1},
    {"@STRCMP @STREQ @STREQNULL", 2, 2},
    {"@IF @STREXT @STRNCMP @STRNEQ", 3, 3},
    {"@STRFIND @STRNUM", 2, 3},
    {"@GETENV @STRCAT", 1, G_MAXUINT},
    {"@COLTEST @EVAL @STRNCAT @VALONEOF", 2, G_MAXUINT},
    {"@CASE @DATE @STRSUB", 3, G_MAXUINT},
};

static bool check_function(const Formula *call, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(FUNCTIONS); i++) {
        if (formula_is(call, FUNCTIONS[i].names)) {
            return (call->count >= FUNCTIONS[i].fewest && call->count <= FUNCTIONS[i].most) ||
                   error_set(error, ERROR_PROBLEM, "%s cannot have %u arguments", call->text, call->count);
        }
    }
    if (formula_is(call, "@RANGE")) {
        error_set(error, ERROR_PROBLEM, "@RANGE shares rows out by a hash that Oracle does not publish");
        return error_hint(error, "if the Replicats have one target, keep one of them, without @RANGE and with "
                                 "APPLY_PARALLELISM; to share rows among sites, write a rule with bucket()");
    }
    error_set(error, ERROR_PROBLEM, "trailhub has nothing like %s", call->text);
    return error_hint(error, "remove it from your copy of the file, and add a `where` or a `map` to the result");
}

const Formula *row_column(Arena *arena, const RowColumns *row, const char *name)
{
    for (guint i = 0; row->computed != NULL && i < row->computed->len; i++) {
        const PrmAssignment *assignment = row->computed->pdata[i];

        if (g_str_equal(assignment->column, name)) {
            return assignment->formula;
        }
    }
    const bool is_kept = !texts_have(row->excluded, name) && (row->listed == NULL || texts_have(row->listed, name));
    return is_kept ? formula_leaf(arena, FORMULA_COLUMN, name) : NULL;
}

/* Division stays as it is unless it has no remainder. */
static bool compute(char symbol, gint64 left, gint64 right, gint64 *result)
{
    switch (symbol) {
    case '+':
        return !__builtin_add_overflow(left, right, result);
    case '-':
        return !__builtin_sub_overflow(left, right, result);
    case '*':
        return !__builtin_mul_overflow(left, right, result);
    default:
        *result = right == 0 ? 0 : symbol == '/' ? left / right : left % right;
        return right != 0 && (symbol != '/' || left % right == 0);
    }
}

static const Formula *fold_numbers(Arena *arena, const Formula *call)
{
    gint64 left = 0;
    gint64 right = 0;
    gint64 result = 0;

    if (formula_is(call, "NEGATE") && call->operands[0]->kind == FORMULA_NUMBER) {
        const char *number = call->operands[0]->text;
        return formula_leaf(arena, FORMULA_NUMBER, number[0] == '-' ? number + 1 : arena_format(arena, "-%s", number));
    }
    if (formula_is(call, "+ - * / \\") && formula_is_integer(call->operands[0], &left) &&
        formula_is_integer(call->operands[1], &right) && compute(call->text[0], left, right, &result)) {
        return formula_leaf(arena, FORMULA_NUMBER, arena_format(arena, "%" G_GINT64_FORMAT, result));
    }
    return call;
}

static const Formula *as_choice(Arena *arena, const Formula *call)
{
    const guint first = formula_is(call, "@CASE");
    g_autoptr(GPtrArray) operands = g_ptr_array_new();

    for (guint i = first; i < call->count; i++) {
        const bool is_tested = first > 0 && i % 2 == 1 && i + 1 < call->count;
        const Formula *operand = call->operands[i];

        g_ptr_array_add(operands, (void *)(is_tested ? CALL_OF(arena, "=", call->operands[0], operand) : operand));
    }
    if (operands->len % 2 == 0) {
        g_ptr_array_add(operands, (void *)formula_call(arena, "@NULL", NULL, 0));
    }
    return formula_call(arena, CHOICE, (const Formula **)operands->pdata, operands->len);
}

static const Formula *simplify_call(Arena *arena, const Formula *call)
{
    if (formula_is(call, "@COMPUTE @AFTER")) {
        return call->operands[0];
    }
    if (formula_is(call, "@COLSTAT") && word_is_among(call->operands[0]->text, "NULL")) {
        return formula_call(arena, "@NULL", NULL, 0);
    }
    return formula_is(call, "@IF @CASE @EVAL") ? as_choice(arena, call) : fold_numbers(arena, call);
}

const Formula *formula_simplify(Arena *arena, const Formula *formula, const RowColumns *row, GError **error)
{
    if (formula->kind == FORMULA_COLUMN) {
        const Formula *column = row_column(arena, row, formula->text);

        if (column == NULL) {
            error_set(error, ERROR_PROBLEM, "the column %s does not get this far, because an Extract leaves it out",
                      formula->text);
        }
        return column;
    }
    if (formula->kind != FORMULA_CALL) {
        return formula;
    }
    if (formula->text[0] == '@' && !check_function(formula, error)) {
        return NULL;
    }
    const Formula **operands = ARENA_ARRAY(arena, const Formula *, formula->count);
    for (guint i = 0; i < formula->count; i++) {
        operands[i] = formula_simplify(arena, formula->operands[i], row, error);
        if (operands[i] == NULL) {
            return NULL;
        }
    }
    const Formula *simple = simplify_call(arena, formula_call(arena, formula->text, operands, formula->count));
    if (simple->size > FORMULA_MAX_SIZE) {
        error_set(error, ERROR_PROBLEM, "the expression has over %d parts", FORMULA_MAX_SIZE);
        return NULL;
    }
    return simple;
}
