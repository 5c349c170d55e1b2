/* The `sources` and `spokes` sections. */
#pragma once

#include "config/config.h"
#include "config/read/section.h"

/* Empty arrays that free their elements. */
GPtrArray *sources_new(void);
GPtrArray *spokes_new(void);

/* These add one with the default settings. Its name is the key of `entry`. */
ConfigSource *sources_add(GPtrArray *sources, const YamlEntry *entry, GError **error);
ConfigSpoke *spokes_add(GPtrArray *spokes, const YamlEntry *entry, GError **error);

/* The target points to such an array. */
EntryReader sources_read;
EntryReader spokes_read;
