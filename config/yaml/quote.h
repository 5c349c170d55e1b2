/* Writing any UTF-8 text into a YAML file. */
#pragma once

#include <glib.h>

/* A key or value, outside brackets, that reads back as `text`. It is on one line, and in quotes only if it must be. */
char *quote_yaml_scalar(const char *text);
/* Adds a whole line that is a comment, with a ? for each character that could end it. */
void append_yaml_comment(GString *file, int indent, const char *format, ...) G_GNUC_PRINTF(3, 4);
