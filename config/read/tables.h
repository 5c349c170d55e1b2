/* A source's `tables` section. */
#pragma once

#include "config/config.h"
#include "config/read/section.h"

void config_table_free(void *table);

EntryReader tables_read; /* ConfigSource */
