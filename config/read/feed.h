/* A source's `feed` section. */
#pragma once

#include "config/config.h"
#include "config/read/section.h"

/* Accepts NULL. */
void config_feed_free(ConfigFeed *feed);

/* Leaves `directory` as it is written. */
EntryReader feed_section_read; /* ConfigSource */
