#include "target/sql/client/odbc_sockets.h"

#include "net/tcp_keepalive.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

/* The same as for PostgreSQL. */
static const TcpKeepalive KEEPALIVE = {.idle_s = 20, .interval_s = 5, .count = 4};

/* From each socket's inode to its descriptor, whose number alone may be used again. */
GHashTable *odbc_sockets_list(void)
{
    GHashTable *sockets = g_hash_table_new(NULL, NULL);
    g_autoptr(GDir) descriptors = g_dir_open("/proc/self/fd", 0, NULL);

    for (const char *name = NULL; descriptors != NULL && (name = g_dir_read_name(descriptors)) != NULL;) {
        const int fd = (int)g_ascii_strtoll(name, NULL, 10);
        struct stat status;

        if (fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode)) {
            g_hash_table_insert(sockets, GSIZE_TO_POINTER(status.st_ino), GINT_TO_POINTER(fd));
        }
    }
    return sockets;
}

/* -1 unless it is a TCP socket. */
static int idle_seconds(int fd)
{
    int seconds = 0;

    return getsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, &(socklen_t){sizeof seconds}) == 0 ? seconds : -1;
}

static int default_idle_seconds(void)
{
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0) {
        return -1;
    }
    const int seconds = idle_seconds(fd);
    close(fd);
    return seconds;
}

void odbc_sockets_keep_alive(GHashTable *earlier)
{
    g_autoptr(GHashTable) sockets = odbc_sockets_list();
    const int default_s = default_idle_seconds();
    GHashTableIter iterator;
    void *inode = NULL;
    void *fd = NULL;

    g_hash_table_iter_init(&iterator, sockets);
    while (g_hash_table_iter_next(&iterator, &inode, &fd)) {
        if (!g_hash_table_contains(earlier, inode) && idle_seconds(GPOINTER_TO_INT(fd)) == default_s) {
            tcp_keepalive_set(GPOINTER_TO_INT(fd), KEEPALIVE);
        }
    }
}
