/* Oracle's names, as PostgreSQL's. */
#pragma once

#include <stddef.h>

/* `name` is as Oracle's dictionary has it. One without lower-case letters becomes lower case. Any other was quoted in
 * Oracle, and stays as it is. */
char *oracle_name_fold(const char *name, size_t length);
