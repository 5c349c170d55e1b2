#include "capture/stream/read_ahead.h"

#include <criterion/criterion.h>

static void add(ReadAhead *ahead, char letter)
{
    read_ahead_add(ahead, &(StreamEvent){STREAM_DATA, .data = cursor_over(&letter, 1)});
}

static char next(ReadAhead *ahead, bool (*read)(ReadAhead *, StreamEvent *))
{
    StreamEvent event;

    return (char)(read(ahead, &event) ? cursor_u8(&event.data) : '-');
}

Test(read_ahead, gives_each_event_once_and_peeks_again_at_those_that_are_left)
{
    ReadAhead ahead = {0};

    add(&ahead, 'a');
    add(&ahead, 'b');
    cr_assert_eq(next(&ahead, read_ahead_peek), '-');
    cr_assert_eq(next(&ahead, read_ahead_take), 'a');
    cr_assert_eq(next(&ahead, read_ahead_peek), 'b');
    cr_assert_eq(next(&ahead, read_ahead_peek), '-');
    add(&ahead, 'c');
    cr_assert_eq(next(&ahead, read_ahead_take), 'b');
    cr_assert_eq(next(&ahead, read_ahead_take), 'c');
    cr_assert_eq(next(&ahead, read_ahead_take), '-');
    cr_assert_null(ahead.events);
}
