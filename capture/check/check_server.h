/* The part of an inspection that concerns the whole server: its settings and release, and the right to replicate. */
#pragma once

#include "capture/check/source_report.h"

/* Also fills in the version, the monetary locale, and the state but for its surplus. */
MUST_CHECK bool check_source_server(SourceReport *report, Database *database, const Dsn *dsn, GError **error);
