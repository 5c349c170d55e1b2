/* The files of a SQLite database, as the file system shows them. Nothing here opens them: closing any descriptor of a
 * file would release the locks that this process's SQLite connections hold on it. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct {
    uint64_t device;
    uint64_t inode; /* 0 if there is no such file */
    uint64_t bytes;
} SqliteFileStatus;

SqliteFileStatus sqlite_file_status(const char *path);
bool sqlite_file_is_same(const SqliteFileStatus *left, const SqliteFileStatus *right);

/* Fails unless this user can write the database, or create it. */
MUST_CHECK bool sqlite_file_check_access(const char *path, GError **error);
/* Creates an empty database, durably, unless the file exists. The umask decides whether the group may write it, and
 * others read it. */
MUST_CHECK bool sqlite_file_create(const char *path, GError **error);
/* Removes the log at `wal_path` and its index, if it is still `wal` and its database is gone. A program that has the
 * old database open would otherwise share them with a new one. */
void sqlite_file_remove_orphaned_log(const char *path, const char *wal_path, const SqliteFileStatus *wal);
/* Equal for all paths of one file, even if it does not exist yet. */
char *sqlite_file_identity(const char *path);
