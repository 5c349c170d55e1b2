#include "import/import.h"

#include "cli/common/command.h"

#include <stdio.h>

static bool is_regular_file(void *context, const char *path)
{
    (void)context;
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

/* The file may be a pipe, which has no size to ask for. */
static GBytes *read_file(void *context, const char *path, GError **error)
{
    g_autofree char *bytes = g_malloc(PRM_FILE_MAX_BYTES + 1);
    FILE *file = fopen(path, "re");
    const size_t length = file != NULL ? fread(bytes, 1, PRM_FILE_MAX_BYTES + 1, file) : 0;
    const bool ok = file != NULL && ferror(file) == 0;

    (void)context;
    if (!ok) {
        error_set(error, ERROR_CONFIG, "cannot read %s: %s", path, g_strerror(errno));
        error_hint(error, "name the parameter files, such as: trailhub import dirprm/*.prm");
    }
    if (file != NULL) {
        (void)fclose(file);
    }
    return ok ? g_bytes_new(bytes, length) : NULL;
}

bool command_import(const Invocation *invocation, GError **error)
{
    const PrmFiles files = {is_regular_file, read_file, NULL};
    g_auto(ImportResult) result = {0};

    if (!import_parameter_files(&files, invocation->arguments, invocation->argument_count, &result, error)) {
        return false;
    }
    if (fputs(result.configuration, stdout) == EOF || fflush(stdout) != 0) {
        return error_from_errno(error, "cannot write the output");
    }
    (void)fputs(result.notes, stderr);
    if (result.is_incomplete) {
        error_set(error, ERROR_PROBLEM, "the configuration is incomplete: see the lines with \"left out\" above");
        return error_hint(error, "change your copy of the files and import again, or add the tables by hand");
    }
    return true;
}
