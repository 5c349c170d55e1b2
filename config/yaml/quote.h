/* Writing any UTF-8 text into a YAML file. */
#pragma once

#include <glib.h>

/* `text` as a key or a value on one line, quoted only if necessary. Not for use inside {...} or [...]. */
char *quote_yaml_scalar(const char *text);
/* Appends a comment line. A character that could end the line becomes "?". */
void append_yaml_comment(GString *file, int indent, const char *format, ...) G_GNUC_PRINTF(3, 4);
