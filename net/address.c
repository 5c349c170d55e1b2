#include "net/address.h"

#include "base/task.h"

struct AddressLookup {
    ConfigAddress address;
    AddressHandler handler;
    void *context;
    Task *task;
    Addresses *found;
    GError *failure;
};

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

static void lookup_free(void *data)
{
    AddressLookup *lookup = data;

    g_clear_pointer(&lookup->found, freeaddrinfo);
    g_clear_error(&lookup->failure);
    g_free(lookup->address.host);
    g_free(lookup);
}

static void look_up(void *data)
{
    AddressLookup *lookup = data;

    lookup->found = address_resolve(&lookup->address, &lookup->failure);
}

static void on_found(void *context)
{
    AddressLookup *lookup = context;

    lookup->handler(lookup->context, lookup->found, lookup->failure);
    lookup_free(lookup);
}

AddressLookup *address_lookup_start(Loop *loop, const ConfigAddress *address, AddressHandler handler, void *context)
{
    AddressLookup *lookup = g_new(AddressLookup, 1);

    *lookup = (AddressLookup){.address = *address, .handler = handler, .context = context};
    lookup->address.host = g_strdup(address->host);
    if (g_hostname_is_ip_address(address->host)) {
        look_up(lookup);
        on_found(lookup);
        return NULL;
    }
    lookup->task = task_start(loop, NULL, &(TaskCallbacks){look_up, lookup, on_found, lookup});
    return lookup;
}

void address_lookup_cancel(AddressLookup *lookup)
{
    task_abandon(lookup->task, lookup_free);
}
