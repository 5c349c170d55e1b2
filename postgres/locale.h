/* Where the same expression may give another result in another database, because text is compared or folded. */
#pragma once

#include "postgres/database.h"
#include "proto/definition.pb-c.h"

typedef enum {
    USES_CASING = 1,    /* of the database's default locale */
    USES_ORDERING = 2,  /* of the same */
    USES_COLLATION = 4, /* one that is named, and that not every server has */
} LocaleUse;

Pb__Locale *locale_read(Database *database, GError **error);
/* Adds to `*use` the LocaleUse bits of an expression, given as the catalog stores it. */
MUST_CHECK bool locale_find_use(Database *database, const char *tree, uint32_t *use, GError **error);
/* The LocaleUse bits in which the two behave differently. No I/O. */
uint32_t locale_differences(const Pb__Locale *left, const Pb__Locale *right);
