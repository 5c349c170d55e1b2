/* The limit that `ulimit -v` sets. It counts what is only reserved, as a mapped file is. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* SIZE_MAX if there is none. */
size_t address_space_limit_bytes(void);
/* Under a limit, keeps malloc from reserving 64 MB for each thread. Call it before any is started. */
void address_space_economise(void);
