#include "routing/snapshot/snapshot_router.h"

#include "plan/row_digest.h"
#include "routing/spoke_cuts.h"
#include "tests/unit/routing/follow_model.h"

enum {
    NORTH,
    SOUTH,
    BOTH,
    SPOKES
};

static Pb__Cut *cut;
static SnapshotJobs *jobs;
static SnapshotRouter *router;
static Tape *rows[SPOKES];
static KeptRows *kept[SPOKES];

static void set_up(void)
{
    cut = sample_cut();
    add_spoke(cut, "arctic", "north");
    add_spoke(cut, "antarctic", "south");
    add_spoke(cut, "global", "north,south");
    for (size_t i = 0; i < SPOKES; i++) {
        rows[i] = tape_new(1);
        kept[i] = kept_rows_new(g_get_tmp_dir());
    }
}

static void tear_down(void)
{
    g_clear_pointer(&router, snapshot_router_free);
    g_clear_pointer(&jobs, snapshot_jobs_free);
    for (size_t i = 0; i < SPOKES; i++) {
        tape_free(rows[i]);
        kept_rows_unref(kept[i]);
    }
    message_free(cut);
}

TestSuite(snapshot_router, .init = set_up, .fini = tear_down);

static bool route(const char *script, GError **error)
{
    g_autoptr(GString) records = records_of(script);
    SnapshotOutput outputs[SPOKES] = {0};

    if (router == NULL) {
        jobs = snapshot_jobs_new(cut);
        for (size_t i = 0; i < SPOKES; i++) {
            if (jobs->is_concerned[i]) {
                outputs[i] = (SnapshotOutput){&rows[i]->builder, jobs->compares[i] ? kept[i] : NULL};
            }
        }
        router = snapshot_router_new(cut, jobs, outputs, "", NULL, NULL);
    }
    return snapshot_router_route(router, &(BlockHead){.through.epoch = TEST_EPOCH},
                                 cursor_over(records->str, records->len), error);
}

static void assert_sent(const char *script, const char *north, const char *south, const char *both)
{
    cr_assert(route(script, NULL));
    assert_text(tape_take(rows[NORTH]), north);
    assert_text(tape_take(rows[SOUTH]), south);
    assert_text(tape_take(rows[BOTH]), both);
}

Test(snapshot_router, sends_rows_only_to_those_who_load_their_table)
{
    add_load(cut, "arctic", "public.parcel");
    add_load(cut, "antarctic", "public.memo");
    assert_sent("B2 S F0 I0:1,north,a I0:2,south,b F1 I1:3,x,c E", "B2 F0 I0:1,north,a E", "B2 F1 I1:3,x,c E", "");
    cr_assert(snapshot_router_progress(router).read == 3 && snapshot_router_progress(router).sent == 2);
    cr_assert(snapshot_router_progress(router).has_end);
}

Test(snapshot_router, fails_for_a_row_for_which_the_rule_fails)
{
    GError *error = NULL;

    add_load(cut, "arctic", "public.parcel");
    cr_assert_not(route("B2 F0 I0:1,?,a", &error));
    assert_error(&error, ERROR_PROBLEM, "public.parcel");
}

/* The spokes were in another order, "arctic" had the south too, one has gone, and "global" is new. */
static void change_rules(void)
{
    g_autoptr(Pb__Cut) before = sample_cut();

    add_spoke(before, "gone", "north");
    add_spoke(before, "antarctic", "south");
    add_spoke(before, "arctic", "south,west");
    cut->purpose = PB__PURPOSE__RULE_CHANGE;
    cut->snapshot = 55;
    cut->former = snapshot_jobs_former_plan(before->plan, cut->plan);
}

Test(snapshot_router, sends_only_arrivals_and_the_keys_of_departures_at_a_rule_change)
{
    change_rules();
    cr_assert_eq(cut->former->n_tables, 1);
    assert_sent("B2 F0 I0:1,north,a I0:2,south,b I0:3,east,c E", "B2 F0 I0:1,north,a D0:2,?,? E", "", "");
}

Test(snapshot_router, sends_nothing_for_a_row_that_stays_on_spokes_whose_order_has_changed)
{
    g_autoptr(Pb__Cut) before = sample_cut();

    add_spoke(before, "global", "north,west");
    add_spoke(before, "arctic", "north,west");
    cut->purpose = PB__PURPOSE__RULE_CHANGE;
    cut->former = snapshot_jobs_former_plan(before->plan, cut->plan);
    assert_sent("B2 F0 I0:1,north,a E", "B2 F0 E", "", "B2 F0 E");
}

static Pb__Cut *cut_sent_to(size_t spoke)
{
    Cursor bytes = cursor_over_string(rows[spoke]->blocks);
    const Block block = next_block(&bytes);

    return block_cut(&block, NULL);
}

Test(snapshot_router, tells_the_former_rule_hash_only_to_spokes_whose_rule_changes)
{
    BlockBuilder *outputs[] = {&rows[NORTH]->builder, &rows[SOUTH]->builder, &rows[BOTH]->builder};
    const Position position = position_at(2);

    change_rules();
    cr_assert(spoke_cuts_send(cut, &position, outputs, NULL));
    g_autoptr(Pb__Cut) view = cut_sent_to(NORTH);
    g_autoptr(Pb__Cut) south = cut_sent_to(SOUTH);
    g_autoptr(Pb__Cut) both = cut_sent_to(BOTH);
    const Pb__Table *table = view->plan->tables[0];

    cr_assert(view->snapshot == 55 && view->former == NULL && !view->plan->tables[1]->is_in_snapshot);
    cr_assert(table->is_in_snapshot && table->former_rule_hash != 0 && table->former_rule_hash != table->rule_hash);
    cr_assert(south->snapshot == 0 && both->snapshot == 0);
}

Test(snapshot_router, has_no_rule_change_for_a_table_that_has_changed_in_other_ways)
{
    cut->plan->tables[0]->load_hash = 7;
    change_rules();
    cr_assert_null(cut->former);
}

Test(snapshot_router, does_not_count_a_snapshot_complete_whose_last_block_fails)
{
    g_autoptr(GString) records = records_of("B3");
    Pb__SnapshotEnd end = PB__SNAPSHOT_END__INIT;

    add_load(cut, "arctic", "public.parcel");
    cr_assert(route("B2 F0", NULL));
    end.outcome = PB__SNAPSHOT_END__OUTCOME__COMPLETE;
    record_write_message(records, RECORD_SNAPSHOT_END, 0, &end);
    write_record(records, "I0:1,north,a");
    cr_assert_not(snapshot_router_route(router, &(BlockHead){.through.epoch = TEST_EPOCH},
                                        cursor_over(records->str, records->len), NULL));
    cr_assert(snapshot_router_progress(router).has_end && !snapshot_router_progress(router).is_complete);
}

static Pb__Digest read_digest(Tape *tape)
{
    cr_assert(block_builder_flush(&tape->builder, NULL));
    Cursor bytes = cursor_over(tape->blocks->str, tape->blocks->len);
    const Block block = next_block(&bytes);
    ZSTD_DCtx *decompressor = ZSTD_createDCtx();
    g_autoptr(GBytes) records = block_records(&block, decompressor, NULL);
    Cursor cursor = cursor_over_bytes(records);
    Record record = {0};

    ZSTD_freeDCtx(decompressor);
    while (record.kind != RECORD_KEPT_ROWS) {
        cr_assert(record_read(&cursor, &record, NULL));
    }
    g_autoptr(Pb__KeptRows) read = record_read_message(&record, &pb__kept_rows__descriptor, NULL);
    return *read->digest;
}

Test(snapshot_router, digests_rows_in_any_order_and_counts_those_that_are_alike)
{
    cut->purpose = PB__PURPOSE__VERIFY;
    add_load(cut, "arctic", "public.parcel");
    add_load(cut, "antarctic", "public.parcel");
    add_load(cut, "global", "public.parcel");
    cr_assert(route("B2 F0 I0:1,north,a I0:2,south,b I0:1,north,a F1 E", NULL));
    const Pb__Digest north = read_digest(rows[NORTH]);
    const Pb__Digest south = read_digest(rows[SOUTH]);
    const Pb__Digest both = read_digest(rows[BOTH]);

    cr_assert(north.rows == 2 && north.low != 0 && north.high != 0);
    cr_assert(both.rows == 3 && both.low == north.low + south.low && both.high == north.high + south.high);
}

static Pb__Digest digest_under(uint64_t snapshot)
{
    tear_down();
    set_up();
    cut->purpose = PB__PURPOSE__VERIFY;
    add_load(cut, "arctic", "public.parcel");
    cut->snapshot = snapshot;
    cr_assert(route("B2 F0 I0:1,north,a F1 E", NULL));
    return read_digest(rows[NORTH]);
}

Test(snapshot_router, digests_the_same_rows_differently_for_each_snapshot)
{
    const Pb__Digest first = digest_under(2);
    const Pb__Digest second = digest_under(4);

    cr_assert(first.rows == second.rows && first.low != second.low && first.high != second.high);
}

Test(snapshot_router, keeps_the_rows_only_of_the_tables_that_a_spoke_compares)
{
    add_load(cut, "arctic", "public.parcel");
    add_load(cut, "global", "public.parcel");
    MESSAGE_APPEND(cut->loads[0], compared, g_strdup("public.parcel"));
    assert_sent("B2 F0 I0:1,north,a F1 E", "B2 F0 G0 E", "", "B2 F0 I0:1,north,a E");
}

Test(snapshot_router, sends_the_rest_of_the_rows_once_it_has_stopped_keeping)
{
    cut->purpose = PB__PURPOSE__VERIFY;
    add_load(cut, "arctic", "public.parcel");
    assert_sent("B2 F0 I0:1,north,a", "B2 F0", "", "");
    snapshot_router_stop_keeping(router);
    assert_sent("B3 I0:2,north,b E", "B3 G0 I0:2,north,b E", "", "");
}

Test(snapshot_router, refuses_a_row_that_is_not_of_the_current_table)
{
    GError *error = NULL;

    add_load(cut, "arctic", "public.parcel");
    add_load(cut, "arctic", "public.memo");
    cr_assert_not(route("B2 F0 I1:3,x,c", &error));
    assert_error(&error, ERROR_CORRUPT, "a row before the definition of its table");
}

Test(snapshot_router, refuses_a_record_that_belongs_among_changes)
{
    GError *error = NULL;

    add_load(cut, "arctic", "public.parcel");
    cr_assert_not(route("B2 F0 M1", &error));
    assert_error(&error, ERROR_CORRUPT, "cannot be in a snapshot");
}

static void route_rule_change(Model *model)
{
    g_autoptr(SnapshotJobs) model_jobs = snapshot_jobs_new(model->cut);
    g_autoptr(GString) snapshot = model_snapshot(model);
    g_autoptr(GString) records = records_of("B2");
    g_autofree char *scratch = g_build_filename(model->directory, "scratch", NULL);
    SnapshotOutput outputs[MODEL_SPOKES] = {0};
    Cursor rest = cursor_over_string(snapshot);

    for (size_t i = 0; i < MODEL_SPOKES; i++) {
        outputs[i].rows = &model->tapes[i]->builder;
    }
    for (Record record; cursor_left(&rest) > 0 && record_read(&rest, &record, NULL);) {
        if (model_jobs->is_read[record.table]) {
            g_string_append_len(records, (const char *)record.whole.at, (gssize)cursor_left(&record.whole));
        }
    }
    g_autoptr(SnapshotRouter) model_router = snapshot_router_new(model->cut, model_jobs, outputs, scratch, NULL, NULL);
    cr_assert(snapshot_router_route(model_router, &(BlockHead){.through.epoch = TEST_EPOCH},
                                    cursor_over_string(records), NULL));
}

Test(snapshot_router, gives_each_spoke_exactly_its_new_rows_at_a_rule_change)
{
    for (uint32_t seed = 0; seed < 60; seed++) {
        g_autoptr(Model) model = model_new(seed);
        g_autoptr(Pb__Cut) before = model_change_vars(model);
        Pb__Spoke **spokes = before->plan->spokes;
        Pb__Spoke *first = spokes[0];

        spokes[0] = spokes[seed % MODEL_SPOKES];
        spokes[seed % MODEL_SPOKES] = first;
        model->cut->purpose = PB__PURPOSE__RULE_CHANGE;
        model->cut->former = snapshot_jobs_former_plan(before->plan, model->cut->plan);
        route_rule_change(model);
        model_apply_tapes(model);
        model_assert_spokes_right(model);
    }
}
