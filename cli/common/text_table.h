/* Text in aligned columns, for a terminal. No I/O. */
#pragma once

#include "cli/common/json.h"

typedef struct TextTable TextTable;

/* `alignments` has an 'l' or an 'r' for each column, and is borrowed. Then come the first cells, up to a NULL. */
TextTable *text_table_new(const char *alignments, ...) G_GNUC_NULL_TERMINATED;
void text_table_free(TextTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextTable, text_table_free)

/* Adds the next cell, row by row. Formats through text_printable(). */
void text_table_add(TextTable *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The next cells, up to a NULL. */
void text_table_add_texts(TextTable *table, ...) G_GNUC_NULL_TERMINATED;
/* The next cells are the object's strings or integers with these keys, up to a NULL. A missing one is shown as "-". */
void text_table_add_members(TextTable *table, const json_t *object, ...) G_GNUC_NULL_TERMINATED;
/* A very long cell does not widen its column. Only its own row is then out of line. */
void text_table_append_to(const TextTable *table, GString *text);
