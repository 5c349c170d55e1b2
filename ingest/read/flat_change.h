/* A change as bytes, while it waits for its turn. They hold pointers into the parser and the transport, so they mean
 * nothing to another reader. */
#pragma once

#include "ingest/format/feed_event.h"
#include "ingest/transport/transport.h"

/* Identifies what a change does, whichever version of its table the parser has made for it. It is stored in the copy.
 */
uint64_t flat_change_hash(const FeedEvent *event);

/* Appends to `out`. */
void flat_change_write(GString *out, const FeedEvent *event, const FeedPlace *place);
/* `event` borrows from `change`, and from `values`, an array of Value. */
void flat_change_read(Cursor change, GArray *values, FeedEvent *event, FeedPlace *place);
