/* Writing any UTF-8 text into a YAML file. */
#pragma once

#include <glib.h>

/* `text` as a key or a value on one line, quoted only if necessary. Not for use inside {...} or [...]. */
char *quote_yaml_scalar(const char *text);
/* The same for any place, also inside {...} or [...]. No reader of YAML takes the result for a number or a boolean. */
char *quote_yaml_item(const char *text);
/* An SQL expression as a value on one line. Its own single quotes are never doubled. */
char *quote_yaml_sql(const char *text);
/* Appends a comment line. A character that could end the line becomes "?". */
void append_yaml_comment(GString *file, int indent, const char *format, ...) G_GNUC_PRINTF(3, 4);
