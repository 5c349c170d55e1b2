/* The script for bash's completion, from the table of commands. */
#pragma once

void completion_print(void);
