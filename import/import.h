/* Turns GoldenGate's parameter files into a configuration. It does no I/O, except through `files`. */
#pragma once

#include "import/text/files.h"

typedef struct {
    char *configuration;
    char *notes;        /* what was dropped or left out: lines that start with "file:line: ", and their hints */
    bool is_incomplete; /* something that chooses a site's rows or columns is left out */
} ImportResult;

/* Fails with ERROR_CONFIG if a file is malformed. */
MUST_CHECK bool import_parameter_files(const PrmFiles *files, char *const *paths, size_t count, ImportResult *result,
                                       GError **error);
void import_result_clear(ImportResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImportResult, import_result_clear)
