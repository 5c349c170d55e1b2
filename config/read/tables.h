/* A source's `tables` section. */
#pragma once

#include "config/config.h"
#include "config/read/section.h"

/* An empty array that owns its ConfigTables. */
GPtrArray *tables_new(void);

/* The target points to such an array. */
EntryReader tables_read;
