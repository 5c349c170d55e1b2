/* PostgreSQL's text form of an array of one dimension, such as {a,"b c",NULL}. */
#pragma once

#include <glib.h>

/* The elements' texts, with NULL for a null. NULL if `text` is malformed, nested or has explicit bounds. */
GPtrArray *array_literal_split(const char *text);
