/* Files and directories that survive a power cut. Only their owner can read them, except after file_create(). All calls
 * block. */
#pragma once

#include "base/error.h"

/* Makes `path` and its missing parents, and syncs the entry of each. */
MUST_CHECK bool directory_make(const char *path, GError **error);
/* Makes the creation, renaming and removal of the entries of `path` durable. */
MUST_CHECK bool directory_sync(const char *path, GError **error);
/* The same for entries that a killed process may have left without a sync. Skips a directory that is unreadable or on a
 * read-only file system, because trailhub cannot have written there. */
MUST_CHECK bool directory_sync_found(const char *path, GError **error);
/* Removes `path` and all below it, if it exists. */
MUST_CHECK bool directory_remove(const char *path, GError **error);
/* The names in `path`, sorted. */
GPtrArray *directory_list(const char *path, GError **error);
/* Makes `path`, and locks it until the returned descriptor is closed. Returns -1 if another process has the lock. */
int directory_lock(const char *path, GError **error);

/* A file that cannot be examined counts as existing, so that it is never replaced. Reading it then gives the error. */
bool file_exists(const char *directory, const char *file);
/* Replaces `path` atomically and durably. */
MUST_CHECK bool file_replace(const char *path, const void *data, size_t length, GError **error);
/* Makes a file atomically. Others may read it if the umask allows that. Fails if `path` exists. */
MUST_CHECK bool file_create(const char *path, const char *text, GError **error);
/* Makes or removes an empty file that serves as a flag, durably. */
MUST_CHECK bool file_set_flag(const char *directory, const char *file, bool is_there, GError **error);
