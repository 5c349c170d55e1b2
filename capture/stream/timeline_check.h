/* Checks that the source still has the history that the trail records, and was not replaced or restored. The server
 * itself does not check: it starts a stream at any position that it is given. */
#pragma once

#include "capture/stream/stream.h"
#include "proto/plan.pb-c.h"
#include "proto/position.h"

/* The source's system identifier and timeline. The caller fills in reset_us and start_lsn. */
Pb__Origin *timeline_identify(Stream *stream, GError **error);

typedef struct {
    const ReplicationSlot *slot;
    Database *database;
    Stream *stream; /* not started */
    const Pb__Origin *origin;
} TimelineCheck;

/* Fails with ERROR_PROBLEM unless the source and its slot continue from `end`, the end of the trail. `earlier` is the
 * origin that the trail was read from, or NULL if the trail is empty. A promoted standby passes if it had all of
 * that. */
MUST_CHECK bool timeline_check(const TimelineCheck *check, const Pb__Origin *earlier, const Position *end,
                               SlotState *state, GError **error);
