#include "tests/unit/trail/disk.h"
#include "trail/snapshot_copy.h"

TestSuite(snapshot_copy, .init = disk_set_up, .fini = disk_tear_down);

enum {
    NAME = 7,
    BLOCKS = 4
};

static bool append_block(SnapshotCopy *copy, uint64_t sequence, GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    const Block block = block_encode(&(BlockHead){.through.sequence = sequence}, "rows", 4, NULL, bytes);

    return snapshot_copy_append(copy, &block, error);
}

/* Appends the blocks that the copy lacks. Returns how many it had. */
static uint64_t complete(void)
{
    g_autoptr(SnapshotCopy) copy = snapshot_copy_open(disk.directory, NAME, &disk.config);
    uint64_t found = 0;

    for (const Block *block = NULL; (block = snapshot_copy_next(copy)) != NULL;) {
        cr_assert_eq(block->head.through.sequence, ++found);
    }
    for (uint64_t sequence = found + 1; sequence <= BLOCKS; sequence++) {
        cr_assert(append_block(copy, sequence, NULL));
    }
    return found;
}

Test(snapshot_copy, is_completed_again_wherever_it_was_cut_short_or_damaged)
{
    cr_assert_eq(complete(), 0);
    cr_assert_eq(complete(), BLOCKS);
    g_autoptr(GString) whole = disk_load(NAME);

    for (size_t i = 0; i < 2 * whole->len; i++) {
        g_autoptr(GString) spoilt = g_string_new_len(whole->str, (gssize)MIN(i, whole->len));
        if (i >= whole->len) {
            spoilt->str[i - whole->len] ^= 1;
        }
        disk_store(NAME, spoilt->str, spoilt->len);
        cr_assert_lt(complete(), BLOCKS);
        g_autoptr(GString) completed = disk_load(NAME);
        cr_assert(g_string_equal(completed, whole), "case %zu", i);
    }
}

Test(snapshot_copy, takes_no_block_when_the_disk_is_nearly_full)
{
    const ConfigTrail config = {.min_free_bytes = (uint64_t)1 << 58};
    g_autoptr(SnapshotCopy) copy = snapshot_copy_open(disk.directory, NAME, &config);
    g_autoptr(GError) failure = NULL;

    cr_assert_not(append_block(copy, 1, &failure));
    cr_assert(error_is(failure, ERROR_FULL));
    snapshot_copy_remove(copy);
    cr_assert_not(snapshot_copy_exists(disk.directory, NAME));
}
