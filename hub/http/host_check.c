#include "hub/http/host_check.h"

#include <arpa/inet.h>
#include <event2/bufferevent.h>

static bool came_to_loopback(struct evhttp_request *request)
{
    const int fd = bufferevent_getfd(evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)));
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } own = {.v6 = {0}};
    socklen_t length = sizeof own;

    if (getsockname(fd, &own.any, &length) != 0) {
        return true;
    }
    if (own.any.sa_family == AF_INET) {
        return ntohl(own.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    }
    const struct in6_addr *v6 = &own.v6.sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(v6) || (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

bool host_is_foreign(const Config *config, struct evhttp_request *request)
{
    const char *host = evhttp_request_get_host(request);
    const char *const names[] = {"localhost", config->http.host, config->address.host};

    /* A browser always names a host, and puts only an IPv6 address in brackets. */
    if (host == NULL || host[0] == '[' || g_hostname_is_ip_address(host)) {
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_ascii_strcasecmp(host, names[i]) == 0) {
            return false;
        }
    }
    return came_to_loopback(request);
}
