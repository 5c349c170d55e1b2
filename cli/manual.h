/* The man page, from the table of commands. */
#pragma once

void manual_print(void);
