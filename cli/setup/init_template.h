/* The configuration that `init` writes. No I/O. */
#pragma once

#include "capture/check/table_list.h"

/* `dsn` is written as it is, so it must not contain a password. */
char *init_template_text(const char *source, const char *dsn, const TableList *list);
