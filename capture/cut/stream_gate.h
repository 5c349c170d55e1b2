/* Stops the stream at the place of a snapshot. Thread-safe; no I/O.
 *
 * A snapshot has a place in the stream if it sees all the transactions before some point, and none after it. Not every
 * snapshot has one, because a commit is logged first and becomes visible later, and not always in the same order.
 *
 * 1. The control thread closes the gate. The stream ends the transaction that it is reading, and waits.
 * 2. It waits until all transactions that have passed the gate are visible, and takes the snapshot.
 * 3. It starts a search. The gate now passes the transactions that the snapshot sees, and stops at the first other one.
 * 4. The stream looks ahead, as far as the log reached when the snapshot was taken. If the snapshot sees none of those
 *    transactions, the stream stands at its place, and stays there until the gate is opened. */
#pragma once

#include "base/latch.h"

typedef struct StreamGate StreamGate;

/* It is open at first. Wakes `stream` when a transaction that had to wait should ask again. */
StreamGate *stream_gate_new(Latch *stream);
void stream_gate_free(StreamGate *gate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StreamGate, stream_gate_free)

/* --- For the control thread */

void stream_gate_close(StreamGate *gate);
/* Also ends a search. */
void stream_gate_open(StreamGate *gate);

/* Starts to record the transactions that pass, in place of any earlier recording. Returns its number, never 0. */
uint64_t stream_gate_start_recording(StreamGate *gate);
/* Does nothing if another has replaced it. */
void stream_gate_stop_recording(StreamGate *gate, uint64_t recording);

typedef enum {
    PASSED_ALL_VISIBLE,
    PASSED_SOME_INVISIBLE,
    PASSED_UNKNOWN, /* the recording has been replaced, or has become too long */
} PassedState;

/* Forgets the recorded transactions that `snapshot` sees, and says what is left. Call it often while recording. */
PassedState stream_gate_forget_visible(StreamGate *gate, uint64_t recording, const char *snapshot);
/* The commit LSN of the last transaction that has passed. */
uint64_t stream_gate_passed_lsn(StreamGate *gate);

typedef enum {
    SEARCH_RUNNING,
    SEARCH_FOUND,
    SEARCH_FAILED, /* the gate has opened by itself */
} SearchState;

/* The gate must have been closed before the snapshot was taken. `end_lsn` is the end of the log after it was taken, and
 * some transaction must commit beyond that. Wakes `searcher` when the search has ended. */
void stream_gate_search(StreamGate *gate, const char *snapshot, uint64_t end_lsn, Latch *searcher);
/* With SEARCH_FOUND, `*lsn` is where the first commit after the place starts. */
SearchState stream_gate_search_state(StreamGate *gate, uint64_t *lsn);

/* --- For the stream's thread. Each `lsn` is where that transaction's commit starts. */

typedef enum {
    GATE_PASS,
    GATE_WAIT,
    GATE_LOOK_AHEAD,
} GateAction;

/* Call it before each transaction, until it passes. */
GateAction stream_gate_enter(StreamGate *gate, uint32_t xid, uint64_t lsn);
/* After GATE_LOOK_AHEAD: takes the next transaction, and returns whether one more is needed. */
bool stream_gate_look_ahead(StreamGate *gate, uint32_t xid, uint64_t lsn);
/* Fails the search if it still needs more. */
void stream_gate_end_look_ahead(StreamGate *gate);
