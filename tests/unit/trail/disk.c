#include "tests/unit/trail/disk.h"

#include "base/files.h"

#include <stdio.h>

Disk disk;

void disk_set_up(void)
{
    disk = (Disk){.directory = g_dir_make_tmp("trailhub-trail-XXXXXX", NULL), .config.max_bytes = 1 << 30};
}

void disk_tear_down(void)
{
    disk_close();
    cr_assert(directory_remove(disk.directory, NULL));
    g_free(disk.directory);
}

void disk_close(void)
{
    g_clear_pointer(&disk.writer, trail_writer_close);
}

void disk_open(uint64_t segment_bytes)
{
    g_autoptr(GError) error = NULL;

    disk_close();
    disk.config.segment_bytes = segment_bytes;
    disk.writer = trail_writer_open(disk.directory, &disk.config, &error);
    cr_assert_not_null(disk.writer, "%s", error != NULL ? error->message : "");
}

Trail *disk_trail(void)
{
    return trail_writer_trail(disk.writer);
}

void disk_append(const char *script)
{
    g_autoptr(Tape) tape = tape_new(trail_writer_position(disk.writer).sequence);
    g_autoptr(Pb__Cut) cut = MESSAGE_NEW(cut);

    cut->plan = MESSAGE_NEW(plan);
    cut->origin = MESSAGE_NEW(origin);
    cut->origin->system = g_strdup(script);
    tape->encoder.full_bytes = 40;
    pack(&tape->builder, cut, script);
    cr_assert(block_builder_flush(&tape->builder, NULL));
    for (Cursor bytes = cursor_over(tape->blocks->str, tape->blocks->len); cursor_left(&bytes) > 0;) {
        const Block block = next_block(&bytes);
        cr_assert(trail_writer_append(disk.writer, &block, NULL));
    }
}

void disk_commit(const char *script)
{
    disk_append(script);
    cr_assert(trail_writer_sync(disk.writer, NULL));
    trail_writer_publish(disk.writer);
}

void disk_purge(uint64_t acknowledged)
{
    const Position position = position_at(acknowledged);

    trail_acknowledge(disk_trail(), &position);
    cr_assert(trail_writer_purge(disk.writer, NULL));
}

const char *disk_segments(void)
{
    g_autoptr(GPtrArray) names = directory_list(disk.directory, NULL);
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < names->len; i++) {
        uint64_t number = 0;
        if (segment_number(names->pdata[i], &number)) {
            g_string_append_printf(next_word(text), "%" PRIu64, number);
        }
    }
    return lasting(text);
}

GString *disk_load(uint64_t segment)
{
    g_autofree char *path = segment_path(disk.directory, segment);
    g_autofree char *bytes = NULL;
    size_t length = 0;

    cr_assert(g_file_get_contents(path, &bytes, &length, NULL));
    return g_string_new_len(bytes, (gssize)length);
}

void disk_store(uint64_t segment, const char *bytes, size_t length)
{
    g_autofree char *path = segment_path(disk.directory, segment);
    FILE *file = fopen(path, "wb");

    cr_assert_not_null(file);
    cr_assert_eq(fwrite(bytes, 1, length, file), length);
    cr_assert_eq(fclose(file), 0);
}
