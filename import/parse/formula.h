/* GoldenGate's expressions, as FILTER, WHERE and COLMAP have them. */
#pragma once

#include "import/text/tokens.h"

enum {
    FORMULA_MAX_DEPTH = 100 /* a list of arguments, or a chain of ANDs or ORs, is one level */
};

typedef enum {
    FORMULA_COLUMN,
    FORMULA_STRING,
    FORMULA_NUMBER,
    FORMULA_CALL, /* of a function such as "@STREQ", or of an operator such as "<=" or "AND" */
} FormulaKind;

typedef struct Formula Formula;
struct Formula {
    FormulaKind kind;
    const char *text;
    const Formula **operands;
    guint count;
    guint height;
    guint64 size; /* in nodes; one that is shared counts each time */
};

/* What text in double quotes is. Since GoldenGate 12 it is a name, and before that it was a string. */
typedef enum {
    QUOTES_UNKNOWN, /* a name where a string would make no sense */
    QUOTES_NAME,
    QUOTES_STRING,
    QUOTES_WHERE, /* a name before a comparison, and a string after it */
} QuoteStyle;

const Formula *formula_take(Importer *importer, const PrmToken **at, QuoteStyle quotes, GError **error);

const Formula *formula_leaf(Arena *arena, FormulaKind kind, const char *text);
/* Copies the array. */
const Formula *formula_call(Arena *arena, const char *name, const Formula *const *operands, guint count);
#define CALL_OF(arena, name, ...)                                    \
    formula_call(arena, name, (const Formula *const[]){__VA_ARGS__}, \
                 G_N_ELEMENTS(((const Formula *const[]){__VA_ARGS__})))

/* Whether it is a call of one of these, which have spaces between them. */
bool formula_is(const Formula *formula, const char *names);
bool formula_is_integer(const Formula *formula, gint64 *value);
/* Adds the names that `columns` lacks. */
void formula_add_columns(const Formula *formula, GPtrArray *columns);
