/* The `sources` and `spokes` sections. */
#pragma once

#include "config/config.h"
#include "config/section.h"

/* Empty arrays that free their elements. */
GPtrArray *nodes_new_sources(void);
GPtrArray *nodes_new_spokes(void);

/* Add a node with the defaults, named by the key of `entry`. */
ConfigSource *nodes_add_source(GPtrArray *sources, const Entry *entry, GError **error);
ConfigSpoke *nodes_add_spoke(GPtrArray *spokes, const Entry *entry, GError **error);

/* The target points to such an array. */
EntryReader nodes_read_sources;
EntryReader nodes_read_spokes;
