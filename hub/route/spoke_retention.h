/* When a spoke's trail is purged, and when its backlog is dropped. */
#pragma once

#include "hub/route/spoke_trails.h"

/* Purges each trail. Drops the backlog of a spoke that is more than trail.max_size behind. While the disk is full, also
 * drops those of absent or stuck spokes, if that frees enough space. A dropped spoke has its tables copied again. */
MUST_CHECK bool spoke_retention_purge(SpokeTrails *outbound, GError **error);
