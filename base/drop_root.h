/* Keeps root from leaving files in a service's directory that the service cannot read. */
#pragma once

#include "base/error.h"

/* If the process is root, and `directory` is there and belongs to another user with an account, the process becomes
 * that user for good. Call it before there are threads. */
MUST_CHECK bool drop_root_to_owner(const char *directory, GError **error);
