/* Where the same expression may give another result in another database, because text is compared, folded or taken
 * apart. */
#pragma once

#include "postgres/client/database.h"
#include "proto/definition.pb-c.h"

typedef enum {
    USES_CASING = 1,      /* of the database's default locale */
    USES_ORDERING = 2,    /* of the same */
    USES_COLLATION = 4,   /* one that is named, and that not every server has */
    USES_BYTES = 8,       /* of a text, which the encoding decides */
    USES_CHARACTERS = 16, /* which in SQL_ASCII are single bytes */
    USES_LIBC = 32,       /* to change case or to order, which the library's version may decide */
    USES_ICU = 64,
    USES_BUILTIN = 128,
    USES_LIBRARY = USES_LIBC | USES_ICU | USES_BUILTIN,
} LocaleUse;

Pb__Locale *locale_read(Database *database, GError **error);
/* The digits behind the point of money, for a new session. */
MUST_CHECK bool locale_read_money_digits(Database *database, uint32_t *digits, GError **error);
/* Adds to `*use` the LocaleUse bits of an expression, given as the catalog stores it. */
MUST_CHECK bool locale_find_use(Database *database, const char *tree, uint32_t *use, GError **error);
/* The LocaleUse bits in which the two behave differently. No I/O. */
uint32_t locale_differences(const Pb__Locale *left, const Pb__Locale *right);
/* A text that changes with the versions of the libraries among those bits. No I/O. */
char *locale_libraries(const Pb__Locale *locale, uint32_t use);
/* For people: why an expression with those bits, in all of which the target differs, is at risk. NULL for none. */
const char *locale_obstacle(uint32_t foreign_use);
