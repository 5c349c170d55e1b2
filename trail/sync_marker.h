/* A small file beside a trail's segments that says how far they were synced, so that recovery can tell damage from a
 * tail that was never finished. It is itself not synced: it may say too little, never too much. Private to trail/. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Opens or makes it, and returns its descriptor, or -1. `*sequence` is 0 if it says nothing that can be read. */
int sync_marker_open(const char *directory, uint64_t *sequence, GError **error);
MUST_CHECK bool sync_marker_write(int fd, uint64_t sequence, const char *directory, GError **error);
