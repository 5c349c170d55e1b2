/* Tells the source how far the trail is synced, without ever acting as its synchronous standby. One thread.
 *
 * The flush position in a status message does two things. It moves the slot, and it confirms commits if
 * synchronous_standby_names matches the connection, as `*` does. A connection whose last flush position was zero is
 * never counted. So a real one is sent only just after the setting was seen not to match, and a zero follows it at
 * once. While the setting matches, the stream has to stop now and then, for the slot to be moved through SQL. */
#pragma once

#include "capture/common/slot.h"

/* Starts with only the first three. It borrows the first two. */
typedef struct {
    const ReplicationSlot *slot;
    Database *database; /* for SQL */
    uint64_t slot_lsn;  /* where the slot stands */

    uint64_t synced_lsn;
    int64_t asked_ms;
    bool is_matched;
    int64_t stopped_ms; /* when the stream was stopped; 0 once it is back at `resume_lsn` */
    uint64_t resume_lsn;
    int64_t next_stop_ms;
} SlotFeedback;

/* Sends a status message on `replication`, which is streaming. The slot follows within a second or two, or once the
 * stream is stopped. */
MUST_CHECK bool slot_feedback_send(SlotFeedback *feedback, Database *replication, uint64_t synced_lsn, GError **error);

/* Whether the slot is behind, and can be moved only while the stream is stopped. */
bool slot_feedback_needs_stop(const SlotFeedback *feedback);
/* Whether the stream has run for long enough since the last stop. */
bool slot_feedback_allows_stop(const SlotFeedback *feedback);
/* Once the replication connection is closed: waits for the slot, and moves it if need be. The next connection is to
 * start at `resume_lsn`. */
MUST_CHECK bool slot_feedback_take_stop(SlotFeedback *feedback, uint64_t resume_lsn, GError **error);
/* Takes the position of each message from the server, to learn how long a stop has taken. */
void slot_feedback_note_progress(SlotFeedback *feedback, uint64_t lsn);
