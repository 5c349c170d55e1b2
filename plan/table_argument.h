/* A table as the operator names it in a command. */
#pragma once

#include "base/error.h"
#include "proto/plan.pb-c.h"

/* Reads `schema.table` as SQL would. Fails with ERROR_CONFIG, also for a wildcard. */
Pb__TableName *table_name_from_argument(const char *text, GError **error);
