/* Lists for people: of names in a sentence, and of lines. */
#pragma once

#include <glib.h>

enum {
    LISTING_BRIEF = 5
};

/* "a, b, c", or past `most` of them "a, b and 7 more". */
char *listing_of(const GPtrArray *names, guint most);
/* Formats through text_printable(), and adds the newline. */
void listing_append_line(GString *text, const char *format, ...) G_GNUC_PRINTF(2, 3);
