#include "net/tcp_keepalive.h"

#include <glib.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

void tcp_keepalive_set(int fd, TcpKeepalive keepalive)
{
    const struct {
        int level, name, value;
    } options[] = {
        {IPPROTO_TCP, TCP_KEEPIDLE, keepalive.idle_s},
        {IPPROTO_TCP, TCP_KEEPINTVL, keepalive.interval_s},
        {IPPROTO_TCP, TCP_KEEPCNT, keepalive.count},
        /* No probes are sent while data is not acknowledged. */
        {IPPROTO_TCP, TCP_USER_TIMEOUT, (keepalive.idle_s + keepalive.interval_s * keepalive.count) * 1000},
        {SOL_SOCKET, SO_KEEPALIVE, 1},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        if (setsockopt(fd, options[i].level, options[i].name, &options[i].value, sizeof options[i].value) != 0) {
            return;
        }
    }
}
