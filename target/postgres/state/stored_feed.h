/* A feed's position, history and table states in the schema trailhub. See FeedDriver. */
#pragma once

#include "target/postgres/session/pg_target.h"

MUST_CHECK bool stored_feed_read_position(Target *target, GBytes **position, GError **error);
MUST_CHECK bool stored_feed_read_history(Target *target, HistoryVisitor visit, void *context, GError **error);
MUST_CHECK bool stored_feed_write_position(Target *target, GBytes *position, GBytes *history, uint64_t entries,
                                           uint64_t kept, GError **error);
GPtrArray *stored_feed_read_states(Target *target, GError **error);
MUST_CHECK bool stored_feed_write_state(Target *target, const Pb__FeedTableState *state, GError **error);
GPtrArray *stored_feed_count_discards(Target *target, GError **error);
