/* "Did you mean ...?" for a name that is not known. */
#pragma once

#include <stddef.h>

/* The candidate nearest to `word` by edit distance, ignoring case and counting swapped neighbours as one edit; the
 * first of equals. NULL if none is near enough to have been meant. */
const char *suggest_nearest(const char *word, const char *const *candidates, size_t count);
