/* Network addresses from the configuration. */
#pragma once

#include "base/loop.h"
#include "config/config.h"

#include <netdb.h>

typedef struct addrinfo Addresses;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Addresses, freeaddrinfo)

/* At least one TCP address. Blocks while a name is looked up; fails with ERROR_RETRY. */
Addresses *address_resolve(const ConfigAddress *address, GError **error);

/* The same for the loop, which must not wait for a name server. */
typedef struct AddressLookup AddressLookup;

/* `addresses` is NULL after a failure. Both are borrowed, and the lookup is gone. */
typedef void (*AddressHandler)(void *context, const Addresses *addresses, const GError *failure);

/* Returns NULL if the host is a number, and it has called the handler already. */
AddressLookup *address_lookup_start(Loop *loop, const ConfigAddress *address, AddressHandler handler, void *context);
void address_lookup_cancel(AddressLookup *lookup);
