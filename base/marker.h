/* An empty file that says something by being there. */
#pragma once

#include "base/files.h"

/* Makes or removes it, and returns once that is on disk. */
MUST_CHECK static inline bool marker_set(const char *directory, const char *file, bool is_there, GError **error)
{
    g_autofree char *path = g_build_filename(directory, file, NULL);

    return is_there ? file_replace(path, "", 0, error)
                    : directory_remove(path, error) && directory_sync(directory, error);
}
