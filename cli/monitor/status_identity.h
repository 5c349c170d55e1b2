/* As whom `status` asks the hub. */
#pragma once

#include "certs/identity.h"

/* The operator, unless this host is only a site. Then it is the spoke `name`, which may be NULL if the host has the
 * certificate of one spoke. */
MUST_CHECK bool status_choose_identity(const char *data_dir, const char *name, Identity *identity, GError **error);
