/* Preloaded into a role, to keep what a power cut would leave apart from what the page cache shows. See disk.py.
 *
 * A sync copies to $DISK/platter, whose files are named by inode:
 *   N.synced   a file's content, or a directory's entries as lines of "INODE KIND NAME"
 *   N.dropped  a byte for each page, set if a failed sync left it clean though it never reached the disk
 *   N.pin      the inode itself, so that its number is not used again
 */
#define _GNU_SOURCE 1
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    POLL_US = 5000,
    PAGE_BYTES = 4096
};

typedef struct {
    char text[PATH_MAX];
} Path;

static Path control(const char *name)
{
    Path path;

    snprintf(path.text, sizeof path.text, "%s/%s", getenv("DISK"), name);
    return path;
}

static Path platter(ino_t inode, const char *suffix)
{
    Path path;

    snprintf(path.text, sizeof path.text, "%s/platter/%ju.%s", getenv("DISK"), (uintmax_t)inode, suffix);
    return path;
}

static Path path_of(int fd)
{
    Path path;

    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

static int open_or_make(Path path, int flags)
{
    const int fd = open(path.text, flags | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

    if (fd < 0) {
        perror(path.text);
        abort();
    }
    return fd;
}

/* The test takes this lock to kill, so that a kill never falls between a write and our record of it. */
static int lock_disk(void)
{
    const int fd = open_or_make(control("lock"), O_RDONLY);

    TEMP_FAILURE_RETRY(flock(fd, LOCK_EX));
    return fd;
}

static void stall_if_asked(void)
{
    while (access(control("stall").text, F_OK) == 0) {
        close(open_or_make(control("stalled"), O_RDONLY));
        usleep(POLL_US);
    }
}

static void die_if_due(void)
{
    static int syncs;
    const char *fatal = getenv("DISK_FATAL_SYNC");

    if (fatal != NULL && ++syncs == atoi(fatal)) {
        raise(SIGKILL);
    }
}

/* The link `order` points to a pattern for the paths that it applies to, and is used up. */
static bool take_order(const char *order, int fd)
{
    Path pattern = {""};
    Path path = {""};

    return readlink(control(order).text, pattern.text, PATH_MAX - 1) > 0 &&
           readlink(path_of(fd).text, path.text, PATH_MAX - 1) > 0 && fnmatch(pattern.text, path.text, 0) == 0 &&
           rename(control(order).text, control("failed").text) == 0;
}

static void sync_directory(int fd, ino_t inode)
{
    DIR *directory = opendir(path_of(fd).text);
    const int listing = open_or_make(platter(inode, "synced"), O_WRONLY | O_TRUNC);
    struct stat status;

    for (const struct dirent *entry = readdir(directory); entry != NULL; entry = readdir(directory)) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            fstatat(fd, entry->d_name, &status, 0) == 0) {
            linkat(fd, entry->d_name, AT_FDCWD, platter(status.st_ino, "pin").text, 0);
            dprintf(listing, "%ju %c %s\n", (uintmax_t)status.st_ino, S_ISDIR(status.st_mode) ? 'd' : 'f',
                    entry->d_name);
        }
    }
    close(listing);
    closedir(directory);
}

/* Writes the dirty pages between those offsets, or else drops them. */
static void sync_pages(int fd, ino_t inode, off_t from, off_t to, bool drops)
{
    const int cache = open(path_of(fd).text, O_RDONLY | O_CLOEXEC);
    const int synced = open_or_make(platter(inode, "synced"), O_RDWR);
    const int dropped = open_or_make(platter(inode, "dropped"), O_RDWR);

    linkat(AT_FDCWD, path_of(fd).text, AT_FDCWD, platter(inode, "pin").text, AT_SYMLINK_FOLLOW);
    for (off_t page = from / PAGE_BYTES; page * PAGE_BYTES < to; page++) {
        char shown[PAGE_BYTES];
        char stored[PAGE_BYTES];
        bool was_dropped = false;
        const ssize_t length = pread(cache, shown, PAGE_BYTES, page * PAGE_BYTES);
        pread(dropped, &was_dropped, 1, page);
        if (was_dropped || length <= 0 ||
            (pread(synced, stored, PAGE_BYTES, page * PAGE_BYTES) >= length &&
             memcmp(shown, stored, (size_t)length) == 0)) {
            continue;
        }
        if (drops) {
            syscall(SYS_pwrite64, dropped, &drops, 1, page);
        } else {
            syscall(SYS_pwrite64, synced, shown, length, page * PAGE_BYTES);
        }
    }
    if (!drops) {
        syscall(SYS_ftruncate, synced, lseek(cache, 0, SEEK_END));
    }
    close(dropped);
    close(synced);
    close(cache);
}

/* With the lock held. */
static bool sync_range(int fd, const struct stat *status, off_t from, off_t to, const char *kind)
{
    Path order;

    snprintf(order.text, sizeof order.text, "fail-%s", kind);
    const bool fails = take_order(order.text, fd);
    if (!S_ISDIR(status->st_mode)) {
        sync_pages(fd, status->st_ino, from, to, fails);
    } else if (!fails) {
        sync_directory(fd, status->st_ino);
    }
    if (fails && unlink(control("fatal").text) == 0) {
        raise(SIGKILL);
    }
    return !fails;
}

static ssize_t unlock_with(int lock, bool succeeded, ssize_t result)
{
    close(lock);
    errno = succeeded ? errno : EIO;
    return succeeded ? result : -1;
}

int fdatasync(int fd)
{
    struct stat status;

    stall_if_asked();
    const int lock = lock_disk();
    die_if_due();
    return (int)unlock_with(lock, fstat(fd, &status) == 0 && sync_range(fd, &status, 0, status.st_size, "sync"), 0);
}

int fsync(int fd)
{
    return fdatasync(fd);
}

/* A write makes a dropped page dirty again. */
static void dirty_pages(ino_t inode, off_t from, off_t to)
{
    const int dropped = open(platter(inode, "dropped").text, O_WRONLY | O_CLOEXEC);
    const off_t count = dropped >= 0 ? lseek(dropped, 0, SEEK_END) : 0;

    for (off_t page = from / PAGE_BYTES; page < count && page * PAGE_BYTES < to; page++) {
        syscall(SYS_pwrite64, dropped, "", 1, page);
    }
    if (dropped >= 0) {
        close(dropped);
    }
}

ssize_t pwrite(int fd, const void *bytes, size_t length, off_t offset)
{
    const off_t end = offset + (off_t)length;
    struct stat status;

    if (fstat(fd, &status) != 0) {
        return -1;
    }
    dirty_pages(status.st_ino, offset, end);
    if ((fcntl(fd, F_GETFL) & O_DSYNC) == 0) {
        return syscall(SYS_pwrite64, fd, bytes, length, offset);
    }
    const int lock = lock_disk();
    die_if_due();
    const ssize_t written = syscall(SYS_pwrite64, fd, bytes, length, offset);
    return unlock_with(lock, sync_range(fd, &status, offset, end, "dsync"), written);
}

ssize_t pwrite64(int fd, const void *bytes, size_t length, off64_t offset)
{
    return pwrite(fd, bytes, length, offset);
}

/* LMDB uses this for consecutive pages. */
ssize_t writev(int fd, const struct iovec *parts, int count)
{
    struct stat status;
    const bool is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    const ssize_t written = syscall(SYS_writev, fd, parts, count);

    if (is_file && written > 0) {
        const off_t end = lseek(fd, 0, SEEK_CUR);
        dirty_pages(status.st_ino, end - written, end);
    }
    return written;
}

int ftruncate(int fd, off_t length)
{
    struct stat status;

    if (fstat(fd, &status) == 0) {
        dirty_pages(status.st_ino, length, status.st_size);
    }
    return (int)syscall(SYS_ftruncate, fd, length);
}

/* A directory cannot be pinned by a link, so it is moved away instead. */
int remove(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) ? rename(path, platter(status.st_ino, "pin").text)
                                                                : unlink(path);
}
