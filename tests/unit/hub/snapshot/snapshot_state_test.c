#include "hub/snapshot/snapshot_state.h"

#include "base/latch.h"

#include <criterion/criterion.h>

enum {
    START_MS = 5000,
    TABLES = 40,
    SEEDS = 50,
    STEPS = 2000
};

static const SnapshotNeeds LOAD_IS_DUE = {
    .capture_is_ready = true, .rules_in_force = true, .a_spoke_needs_load = true, .all_spokes_reported = true};

static SnapshotState state;
static Pb__Purpose chosen;

static int64_t choose(SnapshotNeeds needs, int64_t now_ms)
{
    return snapshot_state_choose(&state, &needs, now_ms, &chosen);
}

static void expect_phase(SnapshotEvent event, SnapshotPhase phase)
{
    cr_assert(snapshot_state_advance(&state, event, START_MS));
    cr_assert_eq(state.phase, phase);
}

static void fail(Pb__Purpose purpose)
{
    cr_assert(snapshot_state_request(&state, 1, purpose));
    expect_phase(SNAPSHOT_ON_FAIL, SNAPSHOT_FAILED);
}

Test(snapshot_state, allows_the_next_request_only_when_all_rows_are_routed)
{
    cr_assert(snapshot_state_request(&state, 1, PB__PURPOSE__VERIFY));
    cr_assert(snapshot_state_is_requested(&state, 1) && !snapshot_state_is_requested(&state, 2));
    cr_assert_not(snapshot_state_request(&state, 2, PB__PURPOSE__LOAD));
    expect_phase(SNAPSHOT_ON_CUT, SNAPSHOT_CUT_ARRIVED);
    expect_phase(SNAPSHOT_ON_START, SNAPSHOT_ROUTING);
    cr_assert_not(snapshot_state_request(&state, 2, PB__PURPOSE__LOAD));
    expect_phase(SNAPSHOT_ON_ALL_ROUTED, SNAPSHOT_SERVING);
    cr_assert_eq(choose(LOAD_IS_DUE, START_MS), 0);
    expect_phase(SNAPSHOT_ON_ALL_APPLIED, SNAPSHOT_DONE);
}

Test(snapshot_state, cannot_be_withdrawn_after_its_cut)
{
    cr_assert(snapshot_state_request(&state, 1, PB__PURPOSE__REPAIR));
    expect_phase(SNAPSHOT_ON_WITHDRAW, SNAPSHOT_DONE);
    cr_assert_not(snapshot_state_advance(&state, SNAPSHOT_ON_CUT, START_MS));

    cr_assert(snapshot_state_request(&state, 2, PB__PURPOSE__REPAIR));
    expect_phase(SNAPSHOT_ON_CUT, SNAPSHOT_CUT_ARRIVED);
    cr_assert_not(snapshot_state_advance(&state, SNAPSHOT_ON_WITHDRAW, START_MS));
}

Test(snapshot_state, chooses_a_rule_change_then_a_fill_then_a_load)
{
    SnapshotNeeds needs = LOAD_IS_DUE;

    needs.rules_in_force = false;
    needs.row_store_lacks_tables = true;
    cr_assert_eq(choose(needs, START_MS), WAIT_FOREVER);
    needs.rules_are_prepared = true;
    cr_assert(choose(needs, START_MS) == 0 && chosen == PB__PURPOSE__RULE_CHANGE);
    needs.rules_in_force = true;
    cr_assert(choose(needs, START_MS) == 0 && chosen == PB__PURPOSE__ROW_STORE_FILL);
    needs.row_store_lacks_tables = false;
    cr_assert(choose(needs, START_MS) == 0 && chosen == PB__PURPOSE__LOAD);
}

Test(snapshot_state, tries_a_load_after_a_failed_fill)
{
    SnapshotNeeds needs = LOAD_IS_DUE;

    needs.row_store_lacks_tables = true;
    fail(PB__PURPOSE__ROW_STORE_FILL);
    cr_assert(choose(needs, state.retry_at_ms) == 0 && chosen == PB__PURPOSE__LOAD);
    needs.a_spoke_needs_load = false;
    cr_assert(choose(needs, state.retry_at_ms) == 0 && chosen == PB__PURPOSE__ROW_STORE_FILL);
}

Test(snapshot_state, waits_one_second_for_spokes_that_have_not_reported)
{
    SnapshotNeeds needs = LOAD_IS_DUE;

    needs.all_spokes_reported = false;
    cr_assert_eq(choose(needs, START_MS), 1000);
    cr_assert_eq(choose(needs, START_MS + 400), 600);
    cr_assert_eq(choose(needs, START_MS + 1000), 0);
}

Test(snapshot_state, waits_longer_after_each_failure_until_a_success)
{
    int64_t delay_ms = 0;

    for (int i = 0; i < 6; i++) {
        fail(PB__PURPOSE__LOAD);
        cr_assert_gt(choose(LOAD_IS_DUE, START_MS), delay_ms);
        delay_ms = choose(LOAD_IS_DUE, START_MS);
    }
    cr_assert(snapshot_state_request(&state, 2, PB__PURPOSE__LOAD));
    expect_phase(SNAPSHOT_ON_CUT, SNAPSHOT_CUT_ARRIVED);
    expect_phase(SNAPSHOT_ON_NOTHING_TO_ROUTE, SNAPSHOT_DONE);
    cr_assert_eq(choose(LOAD_IS_DUE, START_MS), 0);
    cr_assert_eq(state.failures, 0);
}

Test(snapshot_state, bounds_the_tables_of_one_load)
{
    size_t first = 1;

    cr_assert_eq(snapshot_state_choose_tables(&state, 2500, &first), TABLES_PER_SNAPSHOT);
    cr_assert_eq(first, 0);
}

/* A capture and one spoke. Capture fails every load that has table 0. */
typedef struct {
    GRand *random;
    int64_t now_ms;
    SnapshotNeeds needs;
    uint64_t unloaded; /* a bit for each table */
    uint64_t copying;  /* the tables of the present load */
    bool capture_is_busy;
} Model;

static bool chance(const Model *model, int percent)
{
    return g_rand_int_range(model->random, 0, 100) < percent;
}

static void disturb(Model *model)
{
    model->needs.capture_is_ready = chance(model, 90);
    model->needs.all_spokes_reported = chance(model, 50);
    model->needs.rules_are_prepared = chance(model, 70);
    model->needs.rules_in_force &= chance(model, 97);
    model->needs.row_store_lacks_tables |= chance(model, 3);
    model->unloaded |= chance(model, 10) ? UINT64_C(1) << g_rand_int_range(model->random, 0, TABLES) : 0;
    if (chance(model, 10) && snapshot_state_advance(&state, SNAPSHOT_ON_FAIL, model->now_ms)) {
        cr_assert(model->capture_is_busy);
        model->capture_is_busy = false;
    }
}

static uint64_t choose_tables(const Model *model)
{
    unsigned listed[TABLES];
    size_t total = 0;
    size_t first = 0;
    uint64_t tables = 0;

    for (unsigned i = 0; i < TABLES; i++) {
        if ((model->unloaded >> i & 1) != 0) {
            listed[total++] = i;
        }
    }
    const size_t count = snapshot_state_choose_tables(&state, total, &first);
    cr_assert(count >= 1 && count <= total && first < total);
    for (size_t i = first; i < first + count; i++) {
        tables |= UINT64_C(1) << listed[i % total];
    }
    return tables;
}

static void request_if_due(Model *model)
{
    model->needs.a_spoke_needs_load = model->unloaded != 0;
    const int64_t delay_ms = choose(model->needs, model->now_ms);

    if (delay_ms != 0) {
        model->now_ms += delay_ms == WAIT_FOREVER ? 1 : delay_ms;
        return;
    }
    cr_assert(model->needs.capture_is_ready && !model->capture_is_busy);
    if (chosen == PB__PURPOSE__RULE_CHANGE) {
        cr_assert(!model->needs.rules_in_force && model->needs.rules_are_prepared);
    } else {
        cr_assert(model->needs.rules_in_force && model->now_ms >= state.retry_at_ms);
        cr_assert(chosen == PB__PURPOSE__LOAD ? model->unloaded != 0 : model->needs.row_store_lacks_tables);
    }
    model->copying = chosen == PB__PURPOSE__LOAD ? choose_tables(model) : 0;
    model->capture_is_busy = true;
    cr_assert(snapshot_state_request(&state, state.id + 1, chosen));
}

static void run_capture(Model *model)
{
    const bool fills = state.purpose == PB__PURPOSE__ROW_STORE_FILL;

    if (state.phase == SNAPSHOT_REQUESTED) {
        model->needs.rules_in_force |= state.purpose == PB__PURPOSE__RULE_CHANGE;
        model->needs.row_store_lacks_tables &= !fills;
        model->capture_is_busy = !fills;
        cr_assert(snapshot_state_advance(&state, SNAPSHOT_ON_CUT, model->now_ms));
        cr_assert(
            snapshot_state_advance(&state, fills ? SNAPSHOT_ON_NOTHING_TO_ROUTE : SNAPSHOT_ON_START, model->now_ms));
    } else if (state.phase == SNAPSHOT_ROUTING) {
        const bool fails = (model->copying & 1) != 0;
        model->unloaded &= fails ? UINT64_MAX : ~model->copying;
        model->capture_is_busy = false;
        cr_assert(snapshot_state_advance(&state, fails ? SNAPSHOT_ON_FAIL : SNAPSHOT_ON_ALL_ROUTED, model->now_ms));
    } else {
        snapshot_state_advance(&state, SNAPSHOT_ON_ALL_APPLIED, model->now_ms);
    }
}

Test(snapshot_state, runs_one_at_a_time_and_finishes_all_but_a_broken_table_once_faults_end)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        Model model = {random, START_MS, .unloaded = (UINT64_C(1) << TABLES) - 1};

        state = (SnapshotState){0};
        for (int step = 0; step < STEPS; step++) {
            if (step < STEPS / 10) {
                disturb(&model);
            } else {
                model.needs.capture_is_ready = model.needs.rules_are_prepared = true;
            }
            request_if_due(&model);
            if (chance(&model, 70)) {
                run_capture(&model);
            }
            cr_assert_eq(snapshot_state_is_active(&state), model.capture_is_busy, "seed %u", seed);
        }
        cr_assert(model.needs.rules_in_force && !model.needs.row_store_lacks_tables, "seed %u", seed);
        cr_assert_eq(model.unloaded, 1, "seed %u", seed);
    }
}
