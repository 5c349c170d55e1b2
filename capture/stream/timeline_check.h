/* Whether the source still has the past that the trail records. The server would not say if it did not: it starts at
 * any position that it is given. */
#pragma once

#include "capture/stream/stream.h"
#include "proto/plan.pb-c.h"
#include "proto/position.h"

/* What the source is now. Its reset_us and start_lsn are left for the caller. */
Pb__Origin *timeline_identify(Stream *stream, GError **error);

typedef struct {
    const ReplicationSlot *slot;
    Database *database;
    Stream *stream; /* not started */
    const Pb__Origin *origin;
} TimelineCheck;

/* Fails with ERROR_PROBLEM unless the source and its slot go on from `end`, the end of a trail that was read from
 * `earlier`, which is NULL if it is empty. A promoted standby does, if it had all of that. */
MUST_CHECK bool timeline_check(const TimelineCheck *check, const Pb__Origin *earlier, const Position *end,
                               SlotState *state, GError **error);
