/* Compiles each `map` on the source, since the targets that evaluate it may be out of reach. */
#pragma once

#include "capture/inspection.h"

/* After the outline has been read. Fails only if the connection does. */
MUST_CHECK bool inspect_maps(Inspection *inspection, Database *database, GError **error);
