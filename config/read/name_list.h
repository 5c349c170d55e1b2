/* Reads the name of a table or sequence, or a list of such names. */
#pragma once

#include "config/config.h"
#include "config/read/section.h"

/* An array that owns its ListedNames. */
GArray *name_list_new(void);
EntryReader name_list_read; /* GArray * */
