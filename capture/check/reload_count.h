/* Counts the rows that would arrive at each spoke and leave it, if a spec took the place of a former one. */
#pragma once

#include "capture/check/source_report.h"

/* Reads the columns that either rule names, of every row, unless no spoke's subset can differ. */
MUST_CHECK bool shift_count(Database *database, const SourceReport *report, CheckedTable *table, GError **error);
