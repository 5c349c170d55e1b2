/* The functions of rules, and the operators that behave like functions. */
#pragma once

#include "routing/types.h"

enum {
    FUNCTION_MAX_ARGUMENTS = 2
};

typedef struct {
    const ValueType *type; /* any of its family will do; NULL for any type at all */
    /* Optional. Why no row could be judged with this constant as the argument; NULL if it will do. */
    const char *(*objection)(Datum constant);
} Parameter;

typedef struct {
    Parameter parameters[FUNCTION_MAX_ARGUMENTS];
    const ValueType *result; /* NULL for the type of the first argument */
    bool sees_null;          /* otherwise a null argument gives null, without a call */
    Datum (*apply)(const Datum *arguments, const ValueType *result);
} Function;

extern const Function FUNCTION_NOT;
extern const Function FUNCTION_IS_NULL;
extern const Function FUNCTION_NEGATE;
extern const Function FUNCTION_REMAINDER;
