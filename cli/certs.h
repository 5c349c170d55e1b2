#pragma once

#include "config/config.h"

/* Issues what the hub, the operator and each node of the file lack; `issued` is as for authority_issue_missing(). */
MUST_CHECK bool certs_issue_for(const Config *config, GPtrArray *issued, GError **error);
