#include "proto/address.h"

Addresses *address_resolve(const ConfigAddress *address, GError **error)
{
    const struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    g_autofree char *port = g_strdup_printf("%u", address->port);
    Addresses *found = NULL;
    const int status = getaddrinfo(address->host, port, &wanted, &found);

    if (status != 0) {
        error_set(error, ERROR_RETRY, "cannot resolve %s: %s", address->host, gai_strerror(status));
        return NULL;
    }
    return found;
}
