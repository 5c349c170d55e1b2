/* Checks the names of columns in the configuration. No I/O. */
#pragma once

#include "base/error.h"
#include "proto/plan.pb-c.h"

bool column_names_contain(char *const *names, size_t count, const char *name);
/* Fails with ERROR_CONFIG, and suggests the nearest name, unless the table has that column. */
MUST_CHECK bool column_names_check(const Pb__Table *table, const char *name, GError **error);
