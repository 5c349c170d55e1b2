/* The part of an inspection that concerns the whole server: its settings and release, and the right to replicate. */
#pragma once

#include "capture/inspection.h"

/* Also fills in the version, the monetary locale, and the state but for its surplus. */
MUST_CHECK bool inspect_server(Inspection *inspection, Database *database, const Dsn *dsn, GError **error);
