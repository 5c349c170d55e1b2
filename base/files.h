/* Files and directories that survive a power cut and, but for file_create(), that only their owner can read.
 * All calls block. */
#pragma once

#include "base/error.h"

/* Makes `path` and its missing parents, and syncs the entry of each. */
MUST_CHECK bool directory_make(const char *path, GError **error);
/* Makes the creation, renaming and removal of the entries of `path` durable. */
MUST_CHECK bool directory_sync(const char *path, GError **error);
/* The same for entries that are there already, whose maker may have been killed before its sync. Passes over a
 * directory that is unreadable or on a read-only file system, since we cannot have made those. */
MUST_CHECK bool directory_sync_found(const char *path, GError **error);
/* Removes `path` and all below it, if it exists. */
MUST_CHECK bool directory_remove(const char *path, GError **error);
/* The names in `path`, sorted. */
GPtrArray *directory_list(const char *path, GError **error);
/* Makes `path` and takes it for this process, until the returned descriptor is closed. -1 if another has it. */
int directory_lock(const char *path, GError **error);

/* What cannot be looked at counts as there, so that it is never replaced; whoever reads it reports why. */
bool file_exists(const char *directory, const char *file);
/* Replaces `path` atomically and durably. */
MUST_CHECK bool file_replace(const char *path, const void *data, size_t length, GError **error);
/* Makes a file that others may read if the umask lets them, whole or not at all. Fails if `path` exists. */
MUST_CHECK bool file_create(const char *path, const char *text, GError **error);
