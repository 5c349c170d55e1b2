/* Which type PostgreSQL chooses where two meet, and how a value gets from one type to another. */
#pragma once

#include "routing/value/functions.h"

/* Whether PostgreSQL compares or mixes the two without a cast. The next two functions need that. */
bool types_mix(const ValueType *left, const ValueType *right);
/* The type of an array or a coalesce() that has both, in this order. */
const ValueType *type_common(const ValueType *first, const ValueType *second);
/* The type in which a comparison of the two is made. */
const ValueType *type_compared(const ValueType *left, const ValueType *right);

/* False if rules lack that cast. `*function` is NULL if the datum stays as it is. */
bool cast_find(const ValueType *from, const ValueType *to, const Function **function);

/* Drops the blanks at the end of a text. */
extern const Function FUNCTION_UNPAD;
/* A date as something to compare timestamps with. Unlike the cast, it never fails. */
extern const Function FUNCTION_MIDNIGHT;
