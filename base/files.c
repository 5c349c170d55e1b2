#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OPEN_DIRECTORIES = 16
};

static bool sync_directory(const char *path, bool may_be_read_only, GError **error)
{
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const bool synced = (fd >= 0 && fsync(fd) == 0) ||
                        (may_be_read_only && (errno == EACCES || errno == EROFS || errno == EINVAL)) ||
                        error_from_errno(error, "cannot sync %s", path);

    if (fd >= 0) {
        close(fd);
    }
    return synced;
}

bool directory_sync(const char *path, GError **error)
{
    return sync_directory(path, false, error);
}

bool directory_sync_found(const char *path, GError **error)
{
    return sync_directory(path, true, error);
}

bool directory_make(const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        g_autofree char *above = g_build_filename(path, "..", NULL);
        return directory_sync_found(above, error);
    }
    g_autofree char *parent = g_path_get_dirname(path);
    if (!directory_make(parent, error)) {
        return false;
    }
    if (mkdir(path, S_IRWXU) != 0 && !(errno == EEXIST && g_file_test(path, G_FILE_TEST_IS_DIR))) {
        return error_from_errno(error, "cannot make the directory %s", path);
    }
    return directory_sync(parent, error);
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int type G_GNUC_UNUSED,
                        struct FTW *walk G_GNUC_UNUSED)
{
    return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

bool directory_remove(const char *path, GError **error)
{
    return nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
           error_from_errno(error, "cannot remove %s", path);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

GPtrArray *directory_list(const char *path, GError **error)
{
    GError *failure = NULL;
    g_autoptr(GDir) directory = g_dir_open(path, 0, &failure);

    if (directory == NULL) {
        error_adopt(error, ERROR_PROBLEM, &failure);
        return NULL;
    }
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name = g_dir_read_name(directory); name != NULL; name = g_dir_read_name(directory)) {
        g_ptr_array_add(names, g_strdup(name));
    }
    g_ptr_array_sort(names, compare_names);
    return names;
}

int directory_lock(const char *path, GError **error)
{
    if (!directory_make(path, error)) {
        return -1;
    }
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        error_from_errno(error, "cannot open %s", path);
    } else if (flock(fd, LOCK_EX | LOCK_NB) != 0) {
        error_set(error, ERROR_PROBLEM, "another trailhub process is using %s", path);
        error_hint(error, "this role is already running; stop that process first");
        close(fd);
        return -1;
    }
    return fd;
}

bool file_exists(const char *directory, const char *file)
{
    g_autofree char *path = g_build_filename(directory, file, NULL);

    return access(path, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

bool file_replace(const char *path, const void *data, size_t length, GError **error)
{
    GError *failure = NULL;
    g_autofree char *directory = g_path_get_dirname(path);

    if (!g_file_set_contents_full(path, data, (gssize)length,
                                  G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, S_IRUSR | S_IWUSR,
                                  &failure)) {
        return error_adopt(error, ERROR_PROBLEM, &failure);
    }
    return directory_sync(directory, error);
}

/* NFS supports only link(), and FAT only renameat2(). */
static bool rename_unless_exists(const char *draft, const char *path)
{
    return renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) == 0 ||
           (errno != EEXIST && link(draft, path) == 0);
}

bool file_create(const char *path, const char *text, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    const int fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);

    if (fd < 0) {
        return error_from_errno(error, "cannot write %s", path);
    }
    const bool made = (dprintf(fd, "%s", text) >= 0 && fsync(fd) == 0 && rename_unless_exists(draft, path)) ||
                      error_from_errno(error, "cannot write %s", path);
    close(fd);
    unlink(draft);
    return made && directory_sync(directory, error);
}

bool file_set_flag(const char *directory, const char *file, bool is_there, GError **error)
{
    g_autofree char *path = g_build_filename(directory, file, NULL);

    return is_there ? file_replace(path, "", 0, error)
                    : directory_remove(path, error) && directory_sync(directory, error);
}
