/* Identifiers as PostgreSQL reads them. */
#pragma once

#include <stddef.h>

enum {
    IDENTIFIER_MAX_BYTES = 63
};

/* The length of the unquoted identifier at the start of `text`; 0 if there is none. */
size_t identifier_span(const char *text);
