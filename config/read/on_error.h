/* The `on_error` of a spoke or a table. */
#pragma once

#include "config/config.h"
#include "config/read/section.h"

/* An empty array of ConfigErrorPolicy. */
GArray *on_error_new(void);

/* The target points to such an array. */
EntryReader on_error_read;
