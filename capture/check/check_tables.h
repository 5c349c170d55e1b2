/* The part of an inspection that the catalog answers for the surveyed tables: what the file leaves out, tables without
 * a key, other publications, and the user's rights. */
#pragma once

#include "capture/check/source_report.h"

/* Also fills in the bad columns, the money column, what is passed over and the surplus. `place` is the DSN's. */
MUST_CHECK bool check_source_tables(SourceReport *report, Database *database, const char *place, GError **error);
