/* The `sources` and `spokes` sections. */
#pragma once

#include "config/section.h"

/* Empty arrays that free their elements. */
GPtrArray *nodes_new_sources(void);
GPtrArray *nodes_new_spokes(void);

/* The target points to such an array. */
EntryReader nodes_read_sources;
EntryReader nodes_read_spokes;
