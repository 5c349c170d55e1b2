/* Finds the expressions that may give another result in another database, because of its locale or encoding. */
#pragma once

#include "postgres/client/database.h"
#include "proto/definition.pb-c.h"

typedef enum {
    USES_CASING = 1,      /* changes case by the database's default locale */
    USES_ORDERING = 2,    /* orders by that locale */
    USES_COLLATION = 4,   /* names a collation that not every server has */
    USES_BYTES = 8,       /* reads a text's bytes, which depend on the encoding */
    USES_CHARACTERS = 16, /* counts characters, which in SQL_ASCII are single bytes */
    USES_LIBC = 32,       /* changes case or orders by this library, whose versions differ */
    USES_ICU = 64,
    USES_BUILTIN = 128,
    USES_LIBRARY = USES_LIBC | USES_ICU | USES_BUILTIN,
} LocaleUse;

Pb__Locale *locale_read(Database *database, GError **error);
/* Adds to `*use` the LocaleUse bits of an expression. `tree` is the expression as the catalog stores it. */
MUST_CHECK bool locale_find_use(Database *database, const char *tree, uint32_t *use, GError **error);
/* The LocaleUse bits in which the two behave differently. No I/O. */
uint32_t locale_differences(const Pb__Locale *left, const Pb__Locale *right);
/* A text that changes with the versions of the libraries among those bits. No I/O. */
char *locale_libraries(const Pb__Locale *locale, uint32_t use);
/* For messages: why an expression is at risk, if it has those bits and the target differs in them. NULL for 0. */
const char *locale_obstacle(uint32_t foreign_use);
