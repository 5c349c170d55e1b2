/* What becomes of one type's values in another. Both are as format_type() spells them, with no domains in them. Types
 * of one name are taken to be alike: user_type_check_fit() is for those. No I/O. */
#pragma once

#include <stdbool.h>
#include <string.h>

typedef enum {
    TYPE_UNFIT,    /* a value may change */
    TYPE_NARROWER, /* it is kept or refused; but a varchar drops spaces that overrun it */
    TYPE_PADS,     /* a number gains zeros behind its point */
    TYPE_HOLDS,    /* it reads back the same */
} TypeFit;

TypeFit type_fit(const char *source, const char *target);

static inline bool type_holds(const char *source, const char *target)
{
    return type_fit(source, target) == TYPE_HOLDS;
}

/* Only a type that is not built in has a schema. */
static inline bool type_is_users(const char *type)
{
    return strchr(type, '.') != NULL;
}

/* Whether an expression makes the same of one value in either type. 1 / 2 is not what 1.0 / 2 is. */
bool types_compute_alike(const char *source, const char *target);
/* Whether `target` makes the same of an expression's result as `source`, which may round it, or else refuses it. */
bool types_store_alike(const char *source, const char *target);
