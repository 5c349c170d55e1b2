/* Network addresses from the configuration. */
#pragma once

#include "base/loop.h"
#include "config/config.h"

#include <netdb.h>

typedef struct addrinfo Addresses;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Addresses, freeaddrinfo)

/* At least one TCP address. Blocks while a name is looked up; fails with ERROR_RETRY. */
Addresses *address_resolve(const ConfigAddress *address, GError **error);

/* The same in the background, since the loop must not wait for a name server. */
typedef struct AddressLookup AddressLookup;

/* `addresses` is NULL after a failure. Both arguments are borrowed. The lookup is freed after the call. */
typedef void (*AddressHandler)(void *context, const Addresses *addresses, const GError *failure);

/* If the host is an IP address, calls the handler at once and returns NULL. */
AddressLookup *address_lookup_start(Loop *loop, const ConfigAddress *address, AddressHandler handler, void *context);
void address_lookup_cancel(AddressLookup *lookup);
