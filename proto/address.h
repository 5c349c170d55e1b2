/* Network addresses from the configuration. */
#pragma once

#include "config/config.h"

#include <netdb.h>

typedef struct addrinfo Addresses;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Addresses, freeaddrinfo)

/* At least one TCP address. Blocks while a name is looked up; fails with ERROR_RETRY. */
Addresses *address_resolve(const ConfigAddress *address, GError **error);
