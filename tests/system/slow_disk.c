/* Preloaded into a role, to stall its disk and to learn what a power cut would have left. See Disk in faults.py. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    POLL_US = 5000
};

static void stall_if_asked(void)
{
    while (access(getenv("DISK_STALL"), F_OK) == 0) {
        close(open(getenv("DISK_STALLED"), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
        usleep(POLL_US);
    }
}

static void record_synced(int fd, off_t size_bytes)
{
    char link[PATH_MAX];
    char path[PATH_MAX] = "";

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) > 0) {
        const int journal = open(getenv("DISK_JOURNAL"), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
        dprintf(journal, "%lld %s\n", (long long)size_bytes, path);
        close(journal);
    }
}

int fdatasync(int fd)
{
    struct stat status;

    if (fstat(fd, &status) != 0) {
        return -1;
    }
    stall_if_asked();
    if (syscall(SYS_fdatasync, fd) != 0) {
        return -1;
    }
    record_synced(fd, status.st_size);
    return 0;
}
