/* Reads the `on_error` of a spoke or a table. */
#pragma once

#include "config/read/section.h"

EntryReader on_error_read; /* GArray * of ConfigErrorPolicy */
