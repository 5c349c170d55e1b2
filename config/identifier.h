/* Identifiers as PostgreSQL reads them. */
#pragma once

#include <stddef.h>

#define IDENTIFIER_SPACES " \t"

enum {
    IDENTIFIER_MAX_BYTES = 63
};

/* The length of the unquoted identifier at the start of `text`; 0 if there is none. */
size_t identifier_span(const char *text);
/* Moves past an identifier, quoted or not, and the spaces around it. Returns it as the catalog would
 * spell it, or NULL. */
char *identifier_take(const char **at);
/* The same for a text that is exactly one identifier. */
char *identifier_parse(const char *text);
