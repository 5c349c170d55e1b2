/* The `sources` and `spokes` sections. */
#pragma once

#include "config/config.h"
#include "config/read/section.h"

void config_source_free(void *data);
void config_spoke_free(void *data);

/* These read a whole section. The target is the Config. */
EntryReader sources_read;
EntryReader spokes_read;
/* These add one entry to the Config. */
EntryReader source_read;
EntryReader spoke_read;
