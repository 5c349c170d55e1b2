/* Reads all the files of an import: Extracts, Replicats, and the other files that lie beside them. */
#pragma once

#include "import/parse/process.h"
#include "import/text/files.h"

enum {
    INSTALLATION_MAX_PROCESSES = 5000
};

/* The processes that replicate changes, in the order of `paths`. There is at least one. */
GPtrArray *installation_read(Importer *importer, const PrmFiles *files, char *const *paths, size_t count,
                             GError **error);
