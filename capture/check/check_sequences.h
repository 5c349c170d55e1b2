/* Whether the sequences that the file lists exist, and capture may read those that the spokes are to follow. */
#pragma once

#include "capture/check/source_report.h"

/* Fails only if the connection does. */
MUST_CHECK bool check_source_sequences(SourceReport *report, Database *database, const char *place, GError **error);
