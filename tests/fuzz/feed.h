/* What the targets for the feed formats share. An input is a record on each line, and may have its key after a tab. */
#pragma once

#include "proto/feed.pb-c.h"
#include "tests/fuzz/fuzz.h"

/* Adds each record twice in one seed, so that the second finds its schema cached. They have ' for ", and end at NULL.
 */
void feed_add_seeds(GPtrArray *seeds, const char *const *records);
void feed_fuzz(Pb__FeedFormat format, Cursor input);
