/* What happens to the values of a source's type in a target's type. Both are as format_type() prints them, without
 * domains. Types of the same name are assumed to be equal: user_type_check_fit() compares those. No I/O. */
#pragma once

#include <stdbool.h>
#include <string.h>

typedef enum {
    TYPE_UNFIT,    /* a value may change */
    TYPE_NARROWER, /* a value is kept or refused; but a varchar drops spaces beyond its length */
    TYPE_PADS,     /* a number gains zeros after its point */
    TYPE_HOLDS,    /* every value reads back the same */
} TypeFit;

TypeFit type_fit(const char *source, const char *target);

static inline bool type_holds(const char *source, const char *target)
{
    return type_fit(source, target) == TYPE_HOLDS;
}

/* Only a type that is not built in has a schema. */
static inline bool type_is_user_defined(const char *type)
{
    return strchr(type, '.') != NULL;
}

/* Whether an expression gives the same result for a value of either type. For example, 1 / 2 differs from 1.0 / 2. */
bool types_compute_alike(const char *source, const char *target);
/* Whether `target` stores an expression's result as `source` does, which may round it, or else refuses it. */
bool types_store_alike(const char *source, const char *target);
