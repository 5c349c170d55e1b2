#include "net/frame.h"

#include "tests/unit/proto/notation.h"

static struct evbuffer *input;

static void set_up(void)
{
    input = evbuffer_new();
}

static void tear_down(void)
{
    evbuffer_free(input);
}

TestSuite(frame, .init = set_up, .fini = tear_down);

static void add_length(size_t length)
{
    evbuffer_add(input, &(uint32_t){GUINT32_TO_BE((uint32_t)length)}, sizeof(uint32_t));
}

static void assert_refused(size_t max_bytes, const char *cause)
{
    Pb__Frame *frame = NULL;
    GError *error = NULL;

    cr_assert_not(frame_read(input, max_bytes, &frame, &error));
    assert_error(&error, ERROR_CORRUPT, cause);
}

/* A spoke's report that so many tables await a load. Returns its length. */
static size_t add_report(size_t count, const char *label)
{
    g_autoptr(Pb__Frame) frame = MESSAGE_NEW(frame);

    frame->body_case = PB__FRAME__BODY_REPORT;
    frame->report = MESSAGE_NEW(report);
    frame->report->needs_load = g_new(char *, count);
    while (frame->report->n_needs_load < count) {
        frame->report->needs_load[frame->report->n_needs_load++] = g_strdup(label);
    }
    return frame_write(input, frame);
}

Test(frame, is_awaited_up_to_the_limit_and_refused_unread_past_it)
{
    Pb__Frame *frame = NULL;

    add_length(100);
    cr_assert(frame_read(input, 100, &frame, NULL) && frame == NULL);
    assert_refused(99, "100 bytes is over the limit of 99");
}

Test(frame, has_room_for_a_spoke_to_name_a_hundred_thousand_tables)
{
    g_autoptr(Pb__Frame) frame = NULL;

    add_report(100000, "some_schema.a_table_with_a_long_name");
    cr_assert(frame_read(input, frame_max_bytes(ROLE_SPOKE, ROLE_HUB), &frame, NULL));
    cr_assert_eq(frame->report->n_needs_load, 100000);
}

Test(frame, may_not_unpack_to_many_times_the_limit)
{
    assert_refused(add_report(10000, ""), "too much memory");
}

/* It unpacks, but a copy of it would not. */
Test(frame, is_refused_for_a_field_numbered_zero_at_any_depth)
{
    add_length(3);
    evbuffer_add(input, "\x82\x00\x00", 3);
    assert_refused(1000, "malformed");
    add_length(7);
    evbuffer_add(input, "\x22\x05\x22\x03\x82\x00\x00", 7); /* in a subscription's position */
    assert_refused(1000, "malformed");
    add_length(8);
    evbuffer_add(input, "\x82\x01\x05\x0a\x03\x82\x00\x00", 8); /* in one of a status's sources */
    assert_refused(1000, "malformed");
}
