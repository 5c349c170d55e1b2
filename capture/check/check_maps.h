/* Compiles each `map` on the source, since the targets that evaluate it may be out of reach. */
#pragma once

#include "capture/check/source_report.h"

/* After the outline has been read. Fails only if the connection does. */
MUST_CHECK bool check_source_maps(SourceReport *report, Database *database, GError **error);
