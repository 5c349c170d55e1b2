/* The man page, from the table of commands. */
#pragma once

void man_page_print(void);
