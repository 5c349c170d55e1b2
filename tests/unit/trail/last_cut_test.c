#include "plan/partial_cut.h"
#include "tests/unit/trail/disk.h"
#include "trail/last_cut.h"

TestSuite(last_cut, .init = disk_set_up, .fini = disk_tear_down);

enum {
    TABLES = 5
};

/* Cut 1 is whole. Each later one changes one table, which gets the cut's sequence as its column hash. */
static Pb__Cut *cut_at(uint64_t sequence)
{
    Pb__Cut *cut = MESSAGE_NEW(cut);

    cut->plan = MESSAGE_NEW(plan);
    for (int i = 0; i < TABLES; i++) {
        add_table(cut, "public.parcel", "");
    }
    for (uint64_t earlier = 2; earlier <= sequence; earlier++) {
        cut->plan->tables[earlier % TABLES]->column_hash = earlier;
    }
    return cut;
}

static void write_cut(BlockBuilder *builder, uint64_t sequence)
{
    const Position position = position_at(sequence);
    g_autoptr(Pb__Cut) before = cut_at(sequence - 1);
    g_autoptr(Pb__Cut) cut = cut_at(sequence);

    cut->edit = sequence > 1 ? plan_edit_between(before->plan, cut->plan) : NULL;
    g_autoptr(Pb__Cut) written = cut_copy_changes(cut);
    cr_assert(block_builder_cut(builder, &position, written, NULL));
}

static void append_cuts(uint64_t first, uint64_t last)
{
    g_auto(BlockEncoder) encoder = block_encoder_new(COMPRESS_FAST);
    const Position end = position_at(first - 1);
    g_auto(BlockBuilder) builder = block_builder_new(&encoder, &end, trail_writer_sink, disk.writer);

    for (uint64_t sequence = first; sequence <= last; sequence++) {
        write_cut(&builder, sequence);
    }
    cr_assert(trail_writer_sync(disk.writer, NULL));
}

/* The sequences of the cuts that a reader gets, each of which must come to the plan that was written. */
static const char *check_cuts(const GString *blocks)
{
    GString *text = g_string_new(NULL);
    g_autoptr(Pb__Cut) cut = NULL;

    for (Cursor bytes = cursor_over(blocks->str, blocks->len); cursor_left(&bytes) > 0;) {
        const Block block = next_block(&bytes);
        g_autoptr(Pb__Cut) expected = cut_at(block.head.through.sequence);

        cr_assert(cut_advance(&cut, block_cut(&block, NULL), NULL));
        cr_assert(message_equal(cut->plan, expected->plan));
        g_string_append_printf(next_word(text), "%" PRIu64 "%s", block.head.through.sequence,
                               block.head.is_partial_cut ? "" : " whole");
    }
    return lasting(text);
}

static const char *cuts_after(uint64_t sequence)
{
    const Position after = position_at(sequence);
    g_autoptr(TrailReader) reader = trail_reader_new(disk_trail(), &after);

    return drain(reader, check_cuts);
}

Test(last_cut, a_reader_begins_with_a_whole_cut_wherever_it_starts)
{
    static const uint64_t sizes[] = {BLOCK_PER_SEGMENT, 900, ONE_SEGMENT};

    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        disk_tear_down();
        disk_set_up();
        disk_open(sizes[i]);
        append_cuts(1, 4);
        disk_open(sizes[i]);
        append_cuts(5, 7);
        assert_text(cuts_after(0), "1 whole 2 3 4 5 6 7");
        assert_text(cuts_after(3), "4 whole 5 6 7");
        disk_purge(5);
        assert_text(cuts_after(5), "6 whole 7");
        assert_text(cuts_after(7), "7 whole");
    }
}

static bool add_block(void *blocks, const Block *block, GError **error G_GNUC_UNUSED)
{
    last_cut_add(blocks, block);
    return true;
}

Test(last_cut, takes_no_more_room_as_partial_cuts_keep_coming)
{
    g_autoptr(GBytes) blocks = NULL;
    g_auto(BlockEncoder) encoder = block_encoder_new(COMPRESS_FAST);
    g_auto(BlockBuilder) builder = block_builder_new(&encoder, &(Position){0}, add_block, &blocks);

    for (uint64_t sequence = 1; sequence <= 1500; sequence++) {
        write_cut(&builder, sequence);
        cr_assert_lt(g_bytes_get_size(blocks), 70 << 10);
    }
    g_autoptr(Pb__Cut) cut = last_cut_read(blocks, NULL);
    g_autoptr(Pb__Cut) expected = cut_at(1500);
    cr_assert(message_equal(cut, expected));
}

Test(last_cut, a_segment_of_an_older_format_is_read_but_gets_no_partial_cut)
{
    disk_open(ONE_SEGMENT);
    append_cuts(1, 1);
    disk_close();
    g_autoptr(GString) segment = disk_load(1);
    uint8_t *format = (uint8_t *)segment->str + strlen("TRAILHUB");
    put_integer(put_integer(format, OLDEST_TRAIL_FORMAT, 2), UINT16_MAX - OLDEST_TRAIL_FORMAT, 2);
    disk_store(1, segment->str, segment->len);

    disk_open(ONE_SEGMENT);
    append_cuts(2, 3);
    assert_text(disk_segments(), "1 2");
    assert_text(cuts_after(0), "1 whole 2 3");
}
