/* The part of an inspection that concerns the whole server: its settings and release, and the right to replicate. */
#pragma once

#include "capture/inspection.h"

/* Also fills in the version, the monetary locale, and the state but for its surplus. */
MUST_CHECK bool inspect_server(Inspection *inspection, Database *database, const Dsn *dsn, GError **error);

/* For a server_version_num from before August 2025, the minor release of that month; else 0. No I/O. */
int server_minor_due(int version);
