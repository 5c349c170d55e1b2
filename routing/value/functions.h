/* The functions of rules, and the operators that behave like functions. */
#pragma once

#include "routing/value/types.h"

enum {
    FUNCTION_MAX_ARGUMENTS = 3
};

/* What a character is in the source's encoding. */
typedef enum {
    CHARACTERS_BYTES,
    CHARACTERS_UTF8,
    CHARACTERS_UNKNOWN, /* a multibyte encoding; it is only known that no byte of a character looks like ASCII */
} Characters;

typedef struct Function Function;

/* One call of a function in a rule. */
typedef struct {
    const Function *function;
    const ValueType *argument; /* the type of the first argument */
    const ValueType *result;
    Characters characters;
    GString *room; /* for the result, if the function needs_room */
} FunctionCall;

typedef struct {
    const char *message; /* NULL if the arguments are valid */
    uint32_t argument;
} ArgumentError;

struct Function {
    Datum (*apply)(const Datum *arguments, const FunctionCall *call);
    bool accepts_null; /* otherwise a null argument gives null, without a call */
    bool needs_room;

    /* These two are optional. They get all arguments but the first, and only if those are constants and not null. */
    ArgumentError (*check_arguments)(const Datum *arguments, const FunctionCall *call);
    /* Appends the bytes that the first argument must start with, for the result to be true. */
    void (*prefix)(const Datum *arguments, const FunctionCall *call, GString *prefix);
};

extern const Function FUNCTION_NOT;
extern const Function FUNCTION_IS_NULL;
extern const Function FUNCTION_IS_TRUE;
extern const Function FUNCTION_IS_FALSE;
extern const Function FUNCTION_SAME; /* of two values of one family */

extern const Function FUNCTION_NEGATE_INTEGER;
extern const Function FUNCTION_NEGATE_NUMERIC;
extern const Function FUNCTION_NEGATE_FLOAT;
extern const Function FUNCTION_REMAINDER_INTEGER;
extern const Function FUNCTION_REMAINDER_NUMERIC;

/* The position of a label in its enum. Fails for a label that was added after the rule was compiled. */
extern const Function FUNCTION_LABEL_POSITION;

/* text_functions.c. With CHARACTERS_UNKNOWN, LIKE accepts only prefixes, and left() must not be used. */
extern const Function FUNCTION_LIKE; /* of a text, a pattern and an escape character */
extern const Function FUNCTION_LEFT;
extern const Function FUNCTION_STARTS_WITH;

/* bucket.c. Both take the value as text. */
extern const Function FUNCTION_BUCKET;
extern const Function FUNCTION_BUCKET_NUMERIC;
