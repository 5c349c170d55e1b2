/* Preloaded into a role, to make a name server or the reading of some files hang. See stall.py. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    POLL_US = 5000
};

/* $STALL is a link to a pattern for the names and paths that hang. */
static bool is_stalled(const char *subject)
{
    char pattern[PATH_MAX] = "";

    return readlink(getenv("STALL"), pattern, sizeof pattern - 1) > 0 && fnmatch(pattern, subject, 0) == 0;
}

static void hang(const char *subject)
{
    while (is_stalled(subject)) {
        close(open(getenv("STALL_REACHED"), O_CREAT | O_RDONLY | O_CLOEXEC, S_IRUSR));
        usleep(POLL_US);
    }
}

static const char *path_of(int fd, char path[PATH_MAX])
{
    char link[PATH_MAX];

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    const ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    return path;
}

/* Every name is loopback's, so that no real name server is asked. */
int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **found)
{
    __typeof__(getaddrinfo) *next = NULL;

    *(void **)&next = dlsym(RTLD_NEXT, "getaddrinfo");
    hang(host);
    return next("127.0.0.1", service, hints, found);
}

ssize_t pread(int fd, void *bytes, size_t length, off_t offset)
{
    char path[PATH_MAX];

    hang(path_of(fd, path));
    return syscall(SYS_pread64, fd, bytes, length, offset);
}

ssize_t pread64(int fd, void *bytes, size_t length, off64_t offset)
{
    return pread(fd, bytes, length, offset);
}

ssize_t preadv2(int fd, const struct iovec *parts, int count, off_t offset, int flags)
{
    char path[PATH_MAX];

    if ((flags & RWF_NOWAIT) != 0 && is_stalled(path_of(fd, path))) {
        errno = EAGAIN;
        return -1;
    }
    hang(path_of(fd, path));
    return syscall(SYS_preadv, fd, parts, count, offset, 0);
}

ssize_t preadv64v2(int fd, const struct iovec *parts, int count, off64_t offset, int flags)
{
    return preadv2(fd, parts, count, offset, flags);
}
