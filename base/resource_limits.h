/* The limits that `ulimit` sets on the process. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Raises the limit on open files, sockets included, as far as the hard limit allows. */
void file_limit_raise(void);
/* Fails with ERROR_PROBLEM if the limit is below what `purpose`, such as "a hub with 900 spokes", needs. */
MUST_CHECK bool file_limit_check(size_t needed, const char *purpose, GError **error);

/* SIZE_MAX if there is no limit. Memory that is only reserved counts too, such as a mapped file. */
size_t address_space_limit_bytes(void);
/* If there is a limit, keeps malloc from reserving 64 MB for each thread. Call it before there are threads. */
void address_space_limit_malloc(void);
