/* Where the same expression may give another result in another database, because text is compared, folded or taken
 * apart. */
#pragma once

#include "postgres/database.h"
#include "proto/definition.pb-c.h"

typedef enum {
    USES_CASING = 1,      /* of the database's default locale */
    USES_ORDERING = 2,    /* of the same */
    USES_COLLATION = 4,   /* one that is named, and that not every server has */
    USES_BYTES = 8,       /* of a text, which the encoding decides */
    USES_CHARACTERS = 16, /* which in SQL_ASCII are single bytes */
} LocaleUse;

Pb__Locale *locale_read(Database *database, GError **error);
/* Adds to `*use` the LocaleUse bits of an expression, given as the catalog stores it. */
MUST_CHECK bool locale_find_use(Database *database, const char *tree, uint32_t *use, GError **error);
/* The LocaleUse bits in which the two behave differently. No I/O. */
uint32_t locale_differences(const Pb__Locale *left, const Pb__Locale *right);
/* For people: why an expression with those bits, in all of which the target differs, is at risk. NULL for none. */
const char *locale_obstacle(uint32_t foreign_use);
