#include "capture/cut/stream_gate.h"

#include "capture/common/visibility.h"

enum {
    MOST_RECORDED = 1 << 18
};

typedef enum {
    GATE_OPEN,
    GATE_CLOSED,
    GATE_SEARCHING,
    GATE_LOOKING_AHEAD,
    GATE_AT_PLACE,
} GateState;

struct StreamGate {
    GMutex lock;
    Latch *stream;
    GateState state;
    uint64_t passed_lsn;
    uint64_t recordings; /* the number of the last */
    bool is_recording;
    GArray *passed; /* xids */

    /* Of the last search. */
    char *snapshot;
    uint64_t end_lsn;
    uint64_t place_lsn;
    Latch *searcher;
};

StreamGate *stream_gate_new(Latch *stream)
{
    StreamGate *gate = g_new0(StreamGate, 1);

    g_mutex_init(&gate->lock);
    gate->stream = stream;
    gate->passed = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    return gate;
}

void stream_gate_free(StreamGate *gate)
{
    g_array_unref(gate->passed);
    g_free(gate->snapshot);
    g_mutex_clear(&gate->lock);
    g_free(gate);
}

void stream_gate_close(StreamGate *gate)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gate->lock);

    gate->state = GATE_CLOSED;
}

void stream_gate_open(StreamGate *gate)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gate->lock);

    gate->state = GATE_OPEN;
    latch_wake(gate->stream);
}

uint64_t stream_gate_start_recording(StreamGate *gate)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gate->lock);

    gate->is_recording = true;
    g_array_set_size(gate->passed, 0);
    return ++gate->recordings;
}

void stream_gate_stop_recording(StreamGate *gate, uint64_t recording)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gate->lock);

    gate->is_recording = gate->is_recording && recording != gate->recordings;
}

PassedState stream_gate_forget_visible(StreamGate *gate, uint64_t recording, const char *snapshot)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gate->lock);

    if (!gate->is_recording || recording != gate->recordings) {
        return PASSED_UNKNOWN;
    }
    for (guint i = gate->passed->len; i-- > 0;) {
        if (snapshot_sees(snapshot, g_array_index(gate->passed, uint32_t, i))) {
            g_array_remove_index_fast(gate->passed, i);
        }
    }
    return gate->passed->len > 0 ? PASSED_SOME_INVISIBLE : PASSED_ALL_VISIBLE;
}

uint64_t stream_gate_passed_lsn(StreamGate *gate)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gate->lock);

    return gate->passed_lsn;
}

void stream_gate_search(StreamGate *gate, const char *snapshot, uint64_t end_lsn, Latch *searcher)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gate->lock);

    g_free(gate->snapshot);
    gate->snapshot = g_strdup(snapshot);
    gate->end_lsn = end_lsn;
    gate->searcher = searcher;
    gate->state = GATE_SEARCHING;
    latch_wake(gate->stream);
}

SearchState stream_gate_search_state(StreamGate *gate, uint64_t *lsn)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gate->lock);

    *lsn = gate->place_lsn;
    return gate->state == GATE_AT_PLACE ? SEARCH_FOUND : gate->state == GATE_OPEN ? SEARCH_FAILED : SEARCH_RUNNING;
}

static void end_search(StreamGate *gate, GateState state)
{
    gate->state = state;
    latch_wake(gate->searcher);
}

/* For a transaction at or after the place. One that commits beyond `end_lsn` cannot be visible, nor any after it. */
static void check_invisible(StreamGate *gate, uint32_t xid, uint64_t lsn)
{
    if (snapshot_sees(gate->snapshot, xid)) {
        end_search(gate, GATE_OPEN);
    } else if (lsn >= gate->end_lsn) {
        end_search(gate, GATE_AT_PLACE);
    }
}

GateAction stream_gate_enter(StreamGate *gate, uint32_t xid, uint64_t lsn)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gate->lock);

    if (gate->state == GATE_SEARCHING && !snapshot_sees(gate->snapshot, xid)) {
        gate->state = GATE_LOOKING_AHEAD;
        gate->place_lsn = lsn;
        check_invisible(gate, xid, lsn);
    }
    if (gate->state != GATE_OPEN && gate->state != GATE_SEARCHING) {
        return gate->state == GATE_LOOKING_AHEAD ? GATE_LOOK_AHEAD : GATE_WAIT;
    }
    gate->passed_lsn = lsn;
    gate->is_recording = gate->is_recording && gate->passed->len < MOST_RECORDED;
    if (gate->is_recording) {
        g_array_append_val(gate->passed, xid);
    }
    return GATE_PASS;
}

bool stream_gate_look_ahead(StreamGate *gate, uint32_t xid, uint64_t lsn)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gate->lock);

    if (gate->state == GATE_LOOKING_AHEAD) {
        check_invisible(gate, xid, lsn);
    }
    return gate->state == GATE_LOOKING_AHEAD;
}

void stream_gate_end_look_ahead(StreamGate *gate)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gate->lock);

    if (gate->state == GATE_LOOKING_AHEAD) {
        end_search(gate, GATE_OPEN);
    }
}
