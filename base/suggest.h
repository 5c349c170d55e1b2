/* "Did you mean ...?" for a name that is not known. */
#pragma once

#include <stddef.h>

/* The candidate with the smallest edit distance from `word`, or the first of several. Case is ignored, and two swapped
 * neighbours count as one edit. NULL if no candidate is near enough. */
const char *suggest_nearest(const char *word, const char *const *candidates, size_t count);
