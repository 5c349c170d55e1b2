#include "target/sql/client/sqlite_file.h"

#include "base/files.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

SqliteFileStatus sqlite_file_status(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? (SqliteFileStatus){status.st_dev, status.st_ino, (uint64_t)status.st_size}
                                    : (SqliteFileStatus){0};
}

bool sqlite_file_is_same(const SqliteFileStatus *left, const SqliteFileStatus *right)
{
    return left->device == right->device && left->inode == right->inode;
}

bool sqlite_file_check_access(const char *path, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *quoted = g_shell_quote(directory);
    struct stat status;

    /* A missing directory is not made, because it may be a disk that is not mounted. */
    if (access(directory, W_OK | X_OK) != 0) {
        const bool is_missing = errno == ENOENT;
        error_from_errno(error, "cannot write in %s, the directory of the SQLite file", directory);
        return is_missing
                   ? error_hint(error, "mkdir -p %s", quoted)
                   : error_hint(error, "let the user %s write there; under systemd, also add it to ReadWritePaths",
                                g_get_user_name());
    }
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        error_set(error, ERROR_PROBLEM, "%s is not a regular file", path);
        return error_hint(error, "end the dsn with the name of a file, as in sqlite:data/till.db");
    }
    if (access(path, R_OK | W_OK) != 0 && errno != ENOENT) {
        error_from_errno(error, "cannot write %s", path);
        return error_hint(error, "let the user %s read and write it", g_get_user_name());
    }
    return true;
}

bool sqlite_file_create(const char *path, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);

    if (mknod(path, S_IFREG | S_IRUSR | S_IWUSR | S_IRGRP | S_IWGRP | S_IROTH, 0) != 0) {
        return errno == EEXIST || error_from_errno(error, "cannot create %s", path);
    }
    return directory_sync(directory, error);
}

void sqlite_file_remove_orphaned_log(const char *path, const char *wal_path, const SqliteFileStatus *wal)
{
    g_autofree char *index_path = g_strdup_printf("%.*sshm", (int)(strlen(wal_path) - strlen("wal")), wal_path);
    const SqliteFileStatus now = sqlite_file_status(wal_path);

    if (access(path, F_OK) != 0 && errno == ENOENT && sqlite_file_is_same(&now, wal)) {
        unlink(index_path);
        unlink(wal_path);
    }
}

char *sqlite_file_identity(const char *path)
{
    g_autofree char *directory = g_path_get_dirname(path);
    SqliteFileStatus status = sqlite_file_status(path);
    const char *rest = "";

    if (status.inode == 0) {
        status = sqlite_file_status(directory);
        rest = strrchr(path, '/');
    }
    return g_strdup_printf("%" PRIu64 ":%" PRIu64 "%s", status.device, status.inode, rest);
}
