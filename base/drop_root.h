/* Keeps root from leaving files in a service's directory that the service cannot read. */
#pragma once

#include "base/error.h"

/* If the process is root and `directory` belongs to another user with an account, the process permanently becomes that
 * user. Call it before there are threads. */
MUST_CHECK bool drop_root_to_owner(const char *directory, GError **error);
