/* Tells which files of a directory may have changed. It uses inotify, and lists the directory from time to time,
 * because inotify does not see what other hosts write to NFS. */
#pragma once

#include "base/latch.h"

#include <sys/stat.h>

typedef struct DirectoryWatch DirectoryWatch;

/* `status` is NULL unless there is now a regular file of that name that is not empty. */
typedef bool (*DirectoryVisitor)(void *context, const char *name, const struct stat *status, GError **error);

/* Borrows `path`. Hidden and temporary files are never visited. */
DirectoryWatch *directory_watch_new(const char *path, DirectoryVisitor visit, void *context);
void directory_watch_free(DirectoryWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DirectoryWatch, directory_watch_free)

MUST_CHECK bool directory_watch_visit(DirectoryWatch *watch, const char *name, GError **error);
/* Visits every file. */
MUST_CHECK bool directory_watch_list(DirectoryWatch *watch, GError **error);
/* Visits the files that have changed, and sometimes all. */
MUST_CHECK bool directory_watch_update(DirectoryWatch *watch, GError **error);
/* Returns when an update is due, or earlier. */
MUST_CHECK bool directory_watch_wait(DirectoryWatch *watch, Latch *latch, int64_t timeout_ms, GError **error);
