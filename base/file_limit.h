/* How many files, sockets included, the process may have open. */
#pragma once

#include "base/error.h"

/* As far as the hard limit allows. */
void file_limit_raise(void);
/* Fails with ERROR_PROBLEM if the limit is below what `purpose`, such as "a hub with 900 spokes", needs. */
MUST_CHECK bool file_limit_check(size_t needed, const char *purpose, GError **error);
