/* The text of the file that `init` writes. No I/O. */
#pragma once

#include "capture/check/table_list.h"

/* `dsn` is as the file is to have it. */
char *init_template_text(const char *source, const char *dsn, const TableList *census);
