/* Tells the source how far the trail is synced, without ever acting as its synchronous standby. For one thread.
 *
 * The flush position in a status message moves the slot. But it also confirms commits, if synchronous_standby_names
 * matches the connection, as `*` does. The server never counts a connection whose last flush position was zero. So a
 * real position is sent only just after the setting was seen not to match, and a zero is sent right after it. While the
 * setting matches, the stream must stop now and then, so that the slot can be moved through SQL. */
#pragma once

#include "capture/common/slot.h"

/* Set only the first four fields. The first two are borrowed. */
typedef struct {
    const ReplicationSlot *slot;
    Database *database; /* for SQL */
    uint64_t slot_lsn;  /* where the slot stands */

    bool is_shutting_down; /* the server is, so no commit waits and the setting cannot be read */

    uint64_t synced_lsn;
    int64_t asked_ms;
    bool is_matched;
    int64_t stopped_ms; /* when the stream was stopped; 0 once it is back at `resume_lsn` */
    uint64_t resume_lsn;
    int64_t next_stop_ms;
} SlotFeedback;

/* Sends a status message on `replication`, which is streaming. The slot moves within a second or two, or at the next
 * stop. */
MUST_CHECK bool slot_feedback_send(SlotFeedback *feedback, Database *replication, uint64_t synced_lsn, GError **error);

/* Whether to stop the stream now. It must have run for long enough since the last stop. And either the slot is behind
 * and can only be moved through SQL, or the caller has a reason of its own. */
bool slot_feedback_stop_is_due(const SlotFeedback *feedback, bool has_own_reason);
/* Call it after the replication connection is closed. Waits until the slot is free, and moves it if needed. The next
 * connection must start at `resume_lsn`. */
MUST_CHECK bool slot_feedback_take_stop(SlotFeedback *feedback, uint64_t resume_lsn, GError **error);
/* Takes the position of each message from the server, to learn how long a stop has taken. */
void slot_feedback_note_progress(SlotFeedback *feedback, uint64_t lsn);
