#include "hub/route/source_trails.h"

#include "base/files.h"
#include "tests/unit/trail/tape.h"

static char *directory;
static SourceTrailsOptions options;
static SourceTrails *source_trails;
static GHashTable *trails;
static uint64_t marked[2]; /* the last mark's token and sequence */

static void take_event(void *context G_GNUC_UNUSED, RouteEvent event)
{
    if (event.kind == ROUTE_EVENT_CUT) {
        g_clear_pointer(&trails, g_hash_table_unref);
        trails = event.trails;
        message_free(event.cut);
    } else if (event.kind == ROUTE_EVENT_MARK) {
        marked[0] = event.token;
        marked[1] = event.sequence;
    } else if (event.kind != ROUTE_EVENT_GAP) {
        cr_assert(event.kind == ROUTE_EVENT_UNFILLED && event.labels[0] == NULL);
        g_strfreev(event.labels);
    }
}

static void close_trails(void)
{
    g_clear_pointer(&trails, g_hash_table_unref);
    g_clear_pointer(&source_trails, source_trails_close);
}

static void route(void)
{
    g_autoptr(Latch) latch = latch_new();

    cr_assert(block_router_run(source_trails->blocks, latch, NULL) &&
              spoke_trails_flush(source_trails->outbound, SIZE_MAX, NULL));
}

static uint64_t resume(void)
{
    Position position;

    cr_assert(source_trails_resume(source_trails, &position, NULL));
    return position.sequence;
}

/* As after a crash. Returns the sequence after which capture is to send. */
static uint64_t reopen(void)
{
    close_trails();
    source_trails = source_trails_open(&options, NULL);
    cr_assert_not_null(source_trails);
    route();
    return resume();
}

static void set_up(void)
{
    static const ConfigTrail trail = {.segment_bytes = 1 << 20, .max_bytes = 1 << 30};

    directory = g_dir_make_tmp("trailhub-trails-XXXXXX", NULL);
    g_autofree char *state = g_build_filename(directory, "state", NULL);
    g_autofree char *source = g_build_filename(directory, "shop", NULL);
    options = (SourceTrailsOptions){.source = "shop",
                                    .directory = g_intern_string(source),
                                    .trail = &trail,
                                    .store = checkpoint_store_open(state, NULL),
                                    .epoch = TEST_EPOCH,
                                    .observer = {.notify = take_event}};
    cr_assert_eq(reopen(), 0);
}

static void tear_down(void)
{
    close_trails();
    checkpoint_store_close(options.store);
    cr_assert(directory_remove(directory, NULL));
    g_free(directory);
}

TestSuite(source_trails, .init = set_up, .fini = tear_down);

static bool offer(uint64_t after, const char *script, GError **error)
{
    g_autoptr(Tape) tape = tape_new(after);
    g_autoptr(Pb__Cut) cut = sample_cut();

    add_spoke(cut, "north", "n");
    add_spoke(cut, "south", "s");
    tape->encoder.full_bytes = 60;
    pack(&tape->builder, cut, script);
    cr_assert(block_builder_flush(&tape->builder, NULL));
    for (Cursor bytes = cursor_over(tape->blocks->str, tape->blocks->len); cursor_left(&bytes) > 0;) {
        const Block block = next_block(&bytes);
        if (!source_trails_receive(source_trails, &block, error)) {
            return false;
        }
    }
    return true;
}

static void receive(uint64_t after, const char *script)
{
    cr_assert(offer(after, script, NULL));
    route();
}

static const char *records_for(const char *spoke)
{
    return records_after(g_hash_table_lookup(trails, spoke), 0);
}

static const char *heads_for(const char *spoke)
{
    g_autoptr(TrailReader) reader = trail_reader_new(g_hash_table_lookup(trails, spoke), &(Position){0});

    return drain(reader, heads_in);
}

Test(source_trails, cuts_back_to_its_checkpoint_and_routes_the_same_again)
{
    receive(0, "C1 B2 I0:1,n,a .");
    cr_assert(source_trails_checkpoint(source_trails, NULL));
    for (int round = 0; round < 2; round++) {
        receive(2, "B3 U0:1,s,a/1,n,a . C4 B5 M9 .");
        assert_text(records_for("north"), "C1 B2 I0:1,n,a B3 D0:1,?,? C4 B5 M9");
        assert_text(records_for("south"), "C1 B3 I0:1,s,a C4 B5 M9");
        assert_text(heads_for("south"), "0>1c 1>3 3>4c 4>5");
        cr_assert(marked[0] == 9 && marked[1] == 5 && block_router_position(source_trails->blocks).sequence == 5);

        cr_assert_eq(reopen(), 2);
        assert_text(records_for("north"), "C1 B2 I0:1,n,a");
        assert_text(records_for("south"), "C1");
    }
}

Test(source_trails, trusts_nothing_before_its_first_checkpoint)
{
    receive(0, "C1 B2 I0:1,n,a .");
    cr_assert_eq(reopen(), 0);
    receive(0, "C1 B2 I0:1,n,a .");
    assert_text(records_for("north"), "C1 B2 I0:1,n,a");
}

Test(source_trails, drops_blocks_that_it_has_and_refuses_an_overlap)
{
    GError *error = NULL;

    receive(0, "C1 B2 I0:1,n,a .");
    receive(0, "C1 B2 I0:1,n,a . | B3 I0:2,n,a .");
    assert_text(records_for("north"), "C1 B2 I0:1,n,a B3 I0:2,n,a");
    cr_assert_not(offer(2, "B3 . B4 .", &error));
    assert_error(&error, ERROR_PROBLEM, "restored from a backup");
}

Test(source_trails, forgets_a_transaction_that_came_in_part)
{
    receive(0, "C1 B2 I0:1,n,012345678901234567890123456789012345678901234567890123456789");
    cr_assert_eq(resume(), 1);
    receive(1, "B2 I0:2,n,a .");
    assert_text(records_for("north"), "C1 B2 I0:2,n,a");
}

Test(source_trails, passes_a_gap_on_even_across_a_restart)
{
    receive(0, "C1 B2 I0:1,n,a .");
    receive(6, "B7 I0:2,n,a .");
    cr_assert(source_trails_checkpoint(source_trails, NULL));
    cr_assert_eq(reopen(), 7);
    receive(7, "B8 M9 .");
    assert_text(heads_for("north"), "0>1c 1>2 6>6 6>7 7>8");
    assert_text(heads_for("south"), "0>1c 6>6 6>8");
}

Test(source_trails, starts_empty_when_its_trails_are_lost)
{
    receive(0, "C1 B2 I0:1,n,a .");
    cr_assert(source_trails_checkpoint(source_trails, NULL));
    close_trails();
    cr_assert(directory_remove(options.directory, NULL));
    cr_assert_eq(reopen(), 0);
}

Test(source_trails, starts_empty_in_another_epoch)
{
    GError *error = NULL;

    receive(0, "C1");
    cr_assert(source_trails_checkpoint(source_trails, NULL));
    options.epoch++;
    cr_assert_eq(reopen(), 0);
    cr_assert_not(offer(1, "B2 .", &error));
    assert_error(&error, ERROR_RETRY, "epoch");
}
