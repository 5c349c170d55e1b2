/* Quotes names and values for SQL, and builds the texts of parameters. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* These append to `sql`, and return it. */
GString *quote_identifier(GString *sql, const char *name);
GString *quote_table(GString *sql, const char *schema, const char *name);
/* For statements that take no parameters. Relies on standard_conforming_strings, which every connection sets. */
GString *quote_literal(GString *sql, const char *text);

char *quoted_identifier(const char *name);
char *quoted_table(const char *schema, const char *name);
char *quoted_literal(const char *text);

typedef struct {
    char text[24];
} Bigint;

/* The text of a bigint parameter with those 64 bits. */
Bigint bigint(guint64 value);

/* The text of an array parameter: begin with array_new(), add items, and pass the result's `str`. */
GString *array_new(void);
bool array_is_empty(const GString *array);
void array_add(GString *array, const char *item);
void array_add_number(GString *array, guint64 number);
