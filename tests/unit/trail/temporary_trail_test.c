#include "tests/unit/trail/disk.h"

TestSuite(temporary_trail, .init = disk_set_up, .fini = disk_tear_down);

/* Returns the bytes of all its blocks. */
static GString *write_trail(uint64_t segment_bytes)
{
    GString *all = g_string_new(NULL);
    g_autoptr(GString) bytes = g_string_new(NULL);

    disk.config.segment_bytes = segment_bytes;
    disk.writer = trail_writer_open_temporary(disk.directory, &disk.config, NULL);
    for (uint64_t sequence = 1; sequence <= 6; sequence++) {
        const BlockHead head = {.after = sequence - 1, .through = position_at(sequence)};
        const Block block = block_encode(&head, "0123456789", sequence, NULL, bytes);
        cr_assert(trail_writer_sink(disk.writer, &block, NULL));
        g_string_append_len(all, bytes->str, (gssize)bytes->len);
    }
    return all;
}

static bool reads_rest(const GString *all, uint64_t offset, GError **error)
{
    g_autoptr(TrailReader) reader = trail_reader_new_at(disk_trail(), offset);
    g_autoptr(GString) read = g_string_new_len(all->str, (gssize)offset);

    for (size_t before = SIZE_MAX; before != read->len;) {
        before = read->len;
        if (!trail_reader_read(reader, 7, read, error)) {
            return false;
        }
    }
    cr_assert(g_string_equal(read, all), "from byte %zu", (size_t)offset);
    return true;
}

Test(temporary_trail, can_be_read_again_from_any_byte_however_segments_fall)
{
    static const uint64_t sizes[] = {BLOCK_PER_SEGMENT, 120, ONE_SEGMENT};

    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        disk_tear_down();
        disk_set_up();
        g_autoptr(GString) all = write_trail(sizes[i]);
        for (uint64_t offset = 0; offset <= all->len; offset++) {
            cr_assert(reads_rest(all, offset, NULL));
        }
    }
}

Test(temporary_trail, loses_only_what_is_acknowledged)
{
    g_autoptr(GString) all = write_trail(BLOCK_PER_SEGMENT);
    g_autoptr(GError) failure = NULL;

    for (uint64_t offset = 0; offset <= all->len; offset++) {
        trail_acknowledge_bytes(disk_trail(), offset);
        cr_assert(reads_rest(all, offset, NULL));
        cr_assert(reads_rest(all, offset, NULL));
    }
    assert_text(disk_segments(), "6");
    cr_assert_not(reads_rest(all, 0, &failure));
    cr_assert(error_is(failure, ERROR_RETRY));
}
