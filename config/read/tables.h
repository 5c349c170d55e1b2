/* A source's `tables` section, and that of its feed. */
#pragma once

#include "config/config.h"
#include "config/read/section.h"

void config_table_free(void *table);

EntryReader tables_read;      /* ConfigSource */
EntryReader feed_tables_read; /* ConfigFeed */
