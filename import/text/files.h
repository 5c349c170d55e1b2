/* Finds parameter files, and decodes them. */
#pragma once

#include "import/text/importer.h"

enum {
    PRM_FILE_MAX_BYTES = 16 << 20
};

/* Where the files come from. */
typedef struct {
    bool (*exists)(void *context, const char *path);
    /* May stop reading once it has more than PRM_FILE_MAX_BYTES. */
    GBytes *(*read)(void *context, const char *path, GError **error);
    void *context;
} PrmFiles;

/* The file as UTF-8, with \n as its line end. Without a byte order mark or CHARSET, other bytes stay as they are. */
char *prm_file_text(const PrmFiles *files, const char *path, GError **error);
/* The path of the file that an INCLUDE or OBEY at `place` calls `name`. */
char *prm_file_find(const PrmFiles *files, PrmPlace place, const char *name, GError **error);
