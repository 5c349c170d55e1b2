/* The daemons' log, on stderr. Safe from any thread. `who` is the role and its name, such as "spoke eu". */
#pragma once

#include <glib.h>

/* Formats through text_printable(). */
void log_info(const char *who, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Logs "<who> <what>: <message>" and the error's hints. */
void log_error(const char *who, const char *what, const GError *error);
