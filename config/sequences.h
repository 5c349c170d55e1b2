/* A source's `sequences`. */
#pragma once

#include "config/config.h"
#include "config/section.h"

/* An empty array that owns its ConfigSequences. */
GArray *sequences_new(void);

/* The target points to such an array. */
EntryReader sequences_read;
