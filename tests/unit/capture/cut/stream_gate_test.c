#include "capture/cut/stream_gate.h"

#include <criterion/criterion.h>

/* It sees 100, 102 and 104. The log ended at 50 when it was taken. */
#define SNAPSHOT "101:105:101,103"
enum {
    END_LSN = 50
};

static Latch *latch;
static StreamGate *gate;

static void set_up(void)
{
    latch = latch_new();
    gate = stream_gate_new(latch);
}

static void tear_down(void)
{
    stream_gate_free(gate);
    latch_free(latch);
}

TestSuite(stream_gate, .init = set_up, .fini = tear_down);

static void start_search(const char *snapshot)
{
    stream_gate_close(gate);
    cr_assert_eq(stream_gate_enter(gate, 100, 10), GATE_WAIT);
    stream_gate_search(gate, snapshot, END_LSN, latch);
}

static void assert_state(SearchState state, uint64_t place)
{
    uint64_t lsn = 0;

    cr_assert_eq(stream_gate_search_state(gate, &lsn), state);
    cr_assert(state != SEARCH_FOUND || lsn == place);
}

Test(stream_gate, stops_before_the_first_commit_after_the_snapshot)
{
    start_search(SNAPSHOT);
    cr_assert_eq(stream_gate_enter(gate, 100, 10), GATE_PASS);
    cr_assert_eq(stream_gate_enter(gate, 104, 20), GATE_PASS);
    assert_state(SEARCH_RUNNING, 0);
    cr_assert_eq(stream_gate_enter(gate, 101, END_LSN), GATE_WAIT);
    assert_state(SEARCH_FOUND, END_LSN);
    cr_assert_eq(stream_gate_passed_lsn(gate), 20);
    stream_gate_open(gate);
    cr_assert_eq(stream_gate_enter(gate, 101, END_LSN), GATE_PASS);
}

Test(stream_gate, stops_before_commits_that_were_logged_but_not_visible_yet)
{
    start_search(SNAPSHOT);
    cr_assert_eq(stream_gate_enter(gate, 103, 20), GATE_LOOK_AHEAD);
    cr_assert(stream_gate_look_ahead(gate, 101, 30));
    cr_assert_not(stream_gate_look_ahead(gate, 105, 60));
    stream_gate_end_look_ahead(gate);
    assert_state(SEARCH_FOUND, 20);
    cr_assert_eq(stream_gate_enter(gate, 103, 20), GATE_WAIT);
}

Test(stream_gate, finds_no_place_if_a_later_commit_became_visible_first)
{
    start_search(SNAPSHOT);
    cr_assert_eq(stream_gate_enter(gate, 103, 20), GATE_LOOK_AHEAD);
    cr_assert_not(stream_gate_look_ahead(gate, 102, 30));
    assert_state(SEARCH_FAILED, 0);
    cr_assert_eq(stream_gate_enter(gate, 103, 20), GATE_PASS);
}

Test(stream_gate, finds_no_place_if_the_stream_cannot_look_far_enough)
{
    start_search(SNAPSHOT);
    cr_assert_eq(stream_gate_enter(gate, 103, 20), GATE_LOOK_AHEAD);
    stream_gate_end_look_ahead(gate);
    assert_state(SEARCH_FAILED, 0);
}

Test(stream_gate, compares_xids_across_their_wraparound)
{
    start_search("4294967290:4294967300:4294967290");
    cr_assert_eq(stream_gate_enter(gate, 4294967295U, 10), GATE_PASS);
    cr_assert_eq(stream_gate_enter(gate, 3, 20), GATE_PASS);
    cr_assert_eq(stream_gate_enter(gate, 4, END_LSN), GATE_WAIT);
}

Test(stream_gate, remembers_a_passed_commit_until_it_is_visible)
{
    const uint64_t recording = stream_gate_start_recording(gate);

    stream_gate_enter(gate, 101, 10);
    stream_gate_enter(gate, 102, 20);
    cr_assert_eq(stream_gate_forget_visible(gate, recording, SNAPSHOT), PASSED_SOME_INVISIBLE);
    cr_assert_eq(stream_gate_forget_visible(gate, recording, "103:105:103"), PASSED_ALL_VISIBLE);
}

Test(stream_gate, knows_nothing_of_a_recording_that_was_replaced_or_has_grown_too_long)
{
    const uint64_t first = stream_gate_start_recording(gate);
    const uint64_t second = stream_gate_start_recording(gate);

    stream_gate_stop_recording(gate, first);
    cr_assert_eq(stream_gate_forget_visible(gate, first, SNAPSHOT), PASSED_UNKNOWN);
    cr_assert_eq(stream_gate_forget_visible(gate, second, SNAPSHOT), PASSED_ALL_VISIBLE);
    for (uint32_t i = 0; i < 300000; i++) {
        stream_gate_enter(gate, 100, i);
    }
    cr_assert_eq(stream_gate_forget_visible(gate, second, SNAPSHOT), PASSED_UNKNOWN);
}
