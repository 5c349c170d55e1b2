/* Whether the sequences that the file lists exist, and capture may read those that the spokes are to follow. */
#pragma once

#include "capture/inspection.h"

/* Fails only if the connection does. */
MUST_CHECK bool inspect_sequences(Inspection *inspection, Database *database, const char *place, GError **error);
