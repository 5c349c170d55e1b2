/* Converts texts between UTF-8 and one of PostgreSQL's server encodings. Not thread-safe. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Encoding Encoding;

/* Takes PostgreSQL's name. SQL_ASCII counts as UTF-8. An encoding that iconv lacks converts only ASCII. */
Encoding *encoding_open(const char *name);
/* Takes iconv's name for a set of one byte a character. */
Encoding *encoding_open_charset(const char *charset);
void encoding_free(Encoding *encoding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Encoding, encoding_free)

bool encoding_is_utf8(const Encoding *encoding);
/* Only for a set of one byte a character. */
bool encoding_has_character(const Encoding *encoding, gunichar character);

/* These set `result`. They return false if a byte is invalid, or a character has no equivalent. */
bool encoding_to_utf8(Encoding *encoding, const char *text, size_t length, GString *result);
bool encoding_from_utf8(Encoding *encoding, const char *text, size_t length, GString *result);

/* Such a text is the same in every encoding. */
bool encoding_is_ascii(const char *text, size_t length);
