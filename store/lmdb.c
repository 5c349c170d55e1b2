#include "store/lmdb.h"

#include "base/files.h"
#include "base/resource_limits.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/* Purging needs a checkpoint first. So a checkpoint must be possible on a full disk. */
enum {
    RESERVE_BYTES = 128 << 10
};

static bool disk_is_full(const char *directory)
{
    struct statvfs status;

    return statvfs(directory, &status) == 0 && status.f_blocks > 0 && status.f_bavail == 0;
}

bool lmdb_check(const char *what, const char *directory, int status, GError **error)
{
    /* LMDB reports a short write as EIO. */
    const bool is_full = status == ENOSPC || status == EDQUOT || (status == EIO && disk_is_full(directory));

    if (status == MDB_SUCCESS) {
        return true;
    }
    error_set(error, is_full ? ERROR_FULL : ERROR_PROBLEM, "cannot use %s in %s: %s", what, directory,
              mdb_strerror(status));
    return status == ENOMEM && address_space_limit_bytes() != SIZE_MAX &&
           error_hint(error, "its whole file is mapped, and counts against the hub's limit on address space: raise "
                             "that (ulimit -v, or LimitAS in a systemd unit)");
}

/* LMDB creates its file without a sync, and refuses one that a power cut has left incomplete. So it is created under
 * another name, and then renamed. */
bool lmdb_make_file(const char *what, const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, LMDB_FILE, NULL);
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    MDB_env *environment = NULL;
    int fd = -1;

    if (g_file_test(path, G_FILE_TEST_EXISTS)) {
        return true;
    }
    const bool is_drafted =
        directory_remove(draft, error) && lmdb_check(what, directory, mdb_env_create(&environment), error) &&
        lmdb_check(what, directory, mdb_env_open(environment, draft, MDB_NOSUBDIR | MDB_NOLOCK, S_IRUSR | S_IWUSR),
                   error) &&
        lmdb_check(what, directory, mdb_env_get_fd(environment, &fd), error) &&
        lmdb_check(what, directory, posix_fallocate(fd, 0, RESERVE_BYTES), error) &&
        lmdb_check(what, directory, mdb_env_sync(environment, 1), error);
    g_clear_pointer(&environment, mdb_env_close);
    return is_drafted && (rename(draft, path) == 0 || error_from_errno(error, "cannot make %s", path)) &&
           directory_sync(directory, error);
}
