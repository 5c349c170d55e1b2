/* Which type PostgreSQL chooses for two values of different types, and the casts that rules support. */
#pragma once

#include "routing/value/functions.h"

/* Whether PostgreSQL compares or combines the two without a cast. The next two functions require that. */
bool types_are_compatible(const ValueType *left, const ValueType *right);
/* The type of an array or a coalesce() that has both, in this order. */
const ValueType *type_common(const ValueType *first, const ValueType *second);
/* The type in which a comparison of the two is made. */
const ValueType *type_compared(const ValueType *left, const ValueType *right);

/* False if rules do not support that cast. `*function` is NULL if the datum needs no conversion. */
bool cast_find(const ValueType *from, const ValueType *to, const Function **function);

/* Removes the spaces at the end of a text. */
extern const Function FUNCTION_UNPAD;
/* Converts a date for a comparison with timestamps. Unlike the cast, it never fails. */
extern const Function FUNCTION_MIDNIGHT;
