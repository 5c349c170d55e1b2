#include "routing/router.h"

#include "plan/partial_cut.h"
#include "tests/unit/trail/tape.h"

enum {
    NORTH,
    SOUTH,
    BOTH,
    SPOKES
};

static Pb__Cut *cut;
static Tape *tapes[SPOKES];
static Router *router;
static RowStore *store;
static GString *noticed;

static void set_up(void)
{
    cut = sample_cut();
    add_spoke(cut, "arctic", "north");
    add_spoke(cut, "antarctic", "south");
    add_spoke(cut, "global", "north,south");
    noticed = g_string_new(NULL);
    store = row_store_open_scratch("");
    for (size_t i = 0; i < SPOKES; i++) {
        tapes[i] = tape_new(1);
    }
}

static void tear_down(void)
{
    g_clear_pointer(&router, router_free);
    row_store_close(store);
    for (size_t i = 0; i < SPOKES; i++) {
        tape_free(tapes[i]);
    }
    g_string_free(noticed, TRUE);
    message_free(cut);
}

TestSuite(router, .init = set_up, .fini = tear_down);

static bool notice(void *context, const Record *record, const Position *position, GError **error)
{
    (void)error;
    describe_records(context, record->whole);
    g_string_append_printf(context, "@%" PRIu64, position->sequence);
    return true;
}

static void start(void)
{
    BlockBuilder *outputs[] = {&tapes[NORTH]->builder, &tapes[SOUTH]->builder, &tapes[BOTH]->builder};
    g_autoptr(GError) error = NULL;

    router = router_new(cut, true, outputs, store, &(RouterObserver){notice, noticed, NULL}, &error);
    cr_assert_not_null(router, "%s", error != NULL ? error->message : "");
}

static bool route(const char *script, BlockHead head, GError **error)
{
    g_autoptr(GString) records = records_of(script);

    if (router == NULL) {
        start();
    }
    head.through.epoch = TEST_EPOCH;
    return router_route(router, &head, cursor_over(records->str, records->len), error);
}

static void assert_sent(const char *script, const char *north, const char *south, const char *both)
{
    cr_assert(route(script, (BlockHead){0}, NULL));
    assert_text(tape_take(tapes[NORTH]), north);
    assert_text(tape_take(tapes[SOUTH]), south);
    assert_text(tape_take(tapes[BOTH]), both);
}

Test(router, sends_a_row_to_every_spoke_whose_rule_it_meets)
{
    assert_sent("B2 I0:1,north,a B3 I0:2,south,b", "B2 I0:1,north,a", "B3 I0:2,south,b",
                "B2 I0:1,north,a B3 I0:2,south,b");
}

Test(router, leaves_no_trace_of_rows_that_no_spoke_wants)
{
    assert_sent("B2 I0:1,east,a I0:2,~,a U0:1,west,a/1,east,a D0:1,west,a", "", "", "");
}

Test(router, keeps_an_update_that_moves_nothing)
{
    assert_sent("B2 U0:2,north,b/1,north,a", "B2 U0:2,north,b/1,?,a", "", "B2 U0:2,north,b/1,?,a");
}

Test(router, turns_a_move_into_a_delete_and_a_whole_insert)
{
    assert_sent("B2 U0:1,south,?/1,north,big", "B2 D0:1,?,?", "B2 I0:1,south,big", "B2 U0:1,south,big/?,north,?");
    assert_sent("B3 U0:1,north,~/1,~,a", "B3 I0:1,north,~", "", "B3 I0:1,north,~");
}

Test(router, tells_only_the_old_key_of_a_row_that_departs)
{
    assert_sent("B2 U0:2,east,secret/1,north,a", "B2 D0:1,?,?", "", "B2 D0:1,?,?");
    assert_sent("B3 D0:5,south,a", "", "B3 D0:5,?,?", "B3 D0:5,?,?");
}

Test(router, tells_the_whole_old_row_of_a_keyless_departure)
{
    cut->plan->tables[0]->n_key = 0;
    assert_sent("B2 U0:1,east,secret/1,north,~", "B2 D0:1,north,~", "", "B2 D0:1,north,~");
}

Test(router, asks_for_a_load_rather_than_guess_and_goes_on)
{
    assert_sent("B2 D0:1,?,? I1:1,x,a", "B2 L0 I1:1,x,a", "B2 L0 I1:1,x,a", "B2 L0 I1:1,x,a");
    assert_sent("B3 U0:1,south,?/1,north,?", "B3 L0", "B3 L0", "B3 L0");
}

Test(router, tells_everyone_of_truncations_loads_and_marks)
{
    assert_sent("B2 T0 L1 B3 M9", "B2 T0 L1 B3 M9", "B2 T0 L1 B3 M9", "B2 T0 L1 B3 M9");
    assert_text(noticed->str, "M9@3");
}

Test(router, commits_a_transaction_only_with_its_last_block)
{
    cr_assert(route("B2 I0:1,north,a", (BlockHead){.open = true}, NULL));
    assert_text(tape_take(tapes[NORTH]), "");
    assert_sent("I0:2,south,b", "B2 I0:1,north,a", "B2 I0:2,south,b", "B2 I0:1,north,a I0:2,south,b");
}

Test(router, refuses_a_table_that_the_plan_lacks)
{
    GError *error = NULL;

    cr_assert_not(route("B2 I2:1,north,a", (BlockHead){0}, &error));
    assert_error(&error, ERROR_CORRUPT, "table 2");
}

static Pb__Cut *view_of(size_t spoke)
{
    Cursor bytes = cursor_over(tapes[spoke]->blocks->str, tapes[spoke]->blocks->len);
    const Block block = next_block(&bytes);

    return block_cut(&block, NULL);
}

Test(router, shows_a_spoke_no_rule_var_or_other_spoke)
{
    static const char *const secrets[] = {"zones", "north", "south", "arctic", "global", "the server"};
    const Position position = position_at(2);

    cut->origin = MESSAGE_NEW(origin);
    cut->origin->system = g_strdup("the server");
    add_table(cut, "public.bad", "body = spoke.zones")->problem = g_strdup("south is no number");
    add_load(cut, "arctic", "public.parcel");
    start();
    cr_assert(router_send_cut(router, &position, NULL));

    g_autoptr(Pb__Cut) north = view_of(NORTH);
    g_autoptr(Pb__Cut) south = view_of(SOUTH);
    g_autoptr(GBytes) packed = message_pack(north);
    const Cursor bytes = cursor_over_bytes(packed);
    for (size_t i = 0; i < G_N_ELEMENTS(secrets); i++) {
        cr_assert_null(memmem(bytes.at, cursor_left(&bytes), secrets[i], strlen(secrets[i])), "%s", secrets[i]);
    }
    cr_assert(north->snapshot == 55 && south->snapshot == 0);
    assert_text(north->plan->tables[0]->label, "public.parcel");
    cr_assert_str_not_empty(north->plan->tables[2]->problem);
    cr_assert_neq(north->plan->tables[0]->rule_hash, south->plan->tables[0]->rule_hash);
    cr_assert_eq(north->plan->tables[1]->rule_hash, south->plan->tables[1]->rule_hash);
}

Test(router, goes_back_to_the_cuts_plan_if_no_cut_comes_after_a_table_change)
{
    g_autoptr(Pb__Table) changed = message_copy(cut->plan->tables[0]);
    g_autoptr(GString) records = records_of("B2");
    Pb__Column *zone = changed->columns[1];

    changed->columns[1] = changed->columns[2];
    changed->columns[2] = zone;
    record_write_message(records, RECORD_TABLE_CHANGE, 0, changed);
    write_record(records, "I0:1,south,north");
    start();
    cr_assert(router_route(router, &(BlockHead){.through.epoch = TEST_EPOCH}, cursor_over_string(records), NULL));
    cr_assert_not_null(strstr(tape_take(tapes[NORTH]), "I0:1,south,north"));
    cr_assert_null(strstr(tape_take(tapes[SOUTH]), "I0"));
    tape_take(tapes[BOTH]);
    assert_sent("B3 I0:2,south,north", "", "B3 I0:2,south,north", "B3 I0:2,south,north");
}

Test(router, takes_a_partial_cut_and_shows_spokes_only_its_tables)
{
    const Position position = position_at(2);

    cut->plan->tables[0]->oid = 1;
    cut->plan->tables[1]->oid = 2;
    g_autoptr(Pb__Cut) next = message_copy(cut);
    Pb__Table *added = add_table(next, "public.added", "body = ANY(spoke.zones)");
    Pb__Table **tables = next->plan->tables;

    /* From parcel and memo to added and parcel. */
    message_free(tables[1]);
    tables[1] = tables[0];
    tables[0] = added;
    next->plan->n_tables = 2;
    next->edit = plan_edit_between(cut->plan, next->plan);
    start();
    cr_assert(router_take_partial_cut(router, cut_copy_changes(next), true, NULL));
    assert_sent("B3 I0:1,north,south I1:2,north,south", "B3 I1:2,north,south", "B3 I0:1,north,south",
                "B3 I0:1,north,south I1:2,north,south");

    cr_assert(router_send_cut(router, &position, NULL));
    g_autoptr(Pb__Cut) view = view_of(NORTH);
    cr_assert(view->plan->n_tables == 1 && view->edit->n_removed == 1 && view->edit->n_inserted == 1);
    assert_text(view->plan->tables[0]->label, "public.added");
}
