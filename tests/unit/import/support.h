/* Imports files that are given as strings, and reads the result with the real reader of configurations. */
#pragma once

#include "import/import.h"

#include <criterion/criterion.h>

typedef struct {
    ImportResult result;
    char *error; /* if the import failed */
    /* A line for each entry, such as "a.b where=(id > 1) key=id". With several sources, each starts with its source. */
    char *tables;
    char *spokes; /* a line for each, such as "east site=E workers=4" */
} Imported;

/* Takes pairs of a path and its text. A path that starts with + is not named on the command line. Tests spell
 * passwords "sekret", which must be in no output. */
Imported import_texts(const char *path, ...) G_GNUC_NULL_TERMINATED;
#define IMPORT(...) import_texts(__VA_ARGS__, NULL)
#define IMPORT_REPLICAT(text) IMPORT("r.prm", "REPLICAT r\n" text)
void imported_clear(Imported *imported);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Imported, imported_clear)

/* These free `imported`. `expected` is all of `tables`, or a part of the notes or of the error. */
void assert_tables(Imported imported, const char *expected);
void assert_spokes(Imported imported, const char *expected);
void assert_noted(Imported imported, const char *expected);
void assert_left_out(Imported imported, const char *note, const char *tables);
void assert_malformed(Imported imported, const char *expected);
