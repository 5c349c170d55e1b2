#include "net/channels.h"

#include "tests/unit/proto/notation.h"

static Latch *latch;
static Channels *channels;
static uint32_t channel;
static GError *error;

static void set_up(void)
{
    latch = latch_new();
    channels = channels_new();
    channel = channels_open(channels, latch, 5);
}

static void tear_down(void)
{
    channels_free(channels);
    latch_free(latch);
}

TestSuite(channels, .init = set_up, .fini = tear_down);

static bool deliver(const char *text)
{
    Pb__Data data = {.channel = channel, .bytes = {strlen(text), (uint8_t *)g_strdup(text)}};
    const bool taken = channels_deliver(channels, &data, &error);

    g_free(data.bytes.data);
    return taken;
}

static const char *take(void)
{
    g_autoptr(GBytes) bytes = NULL;

    if (!channels_take(channels, channel, &bytes, &error)) {
        return "fails";
    }
    return bytes == NULL ? "nothing"
                         : lasting(g_string_new_len(g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes)));
}

Test(channels, refuse_one_byte_more_than_the_credit)
{
    cr_assert(deliver("abc") && deliver("de"));
    cr_assert_not(deliver("f"));
    assert_error(&error, ERROR_CORRUPT, "credit");
}

Test(channels, regain_just_the_room_that_is_taken)
{
    cr_assert(deliver("abc") && deliver("de"));
    assert_text(take(), "abc");
    cr_assert_not(deliver("fghi"));
    assert_error(&error, ERROR_CORRUPT, "credit");
    cr_assert(deliver("fgh"));
    assert_text(take(), "de");
    assert_text(take(), "fgh");
    assert_text(take(), "nothing");
}

Test(channels, drop_what_was_in_flight_to_a_closed_one)
{
    channels_close(channels, channel);
    const uint32_t next = channels_open(channels, latch, 5);
    cr_assert(deliver("beyond any credit"));
    channel = next;
    assert_text(take(), "nothing");
}

Test(channels, return_what_came_before_the_peer_cancelled)
{
    cr_assert(deliver("abc"));
    channels_end(channels, &(Pb__Cancel){.channel = channel, .cause = "disk full", .is_permanent = true});
    assert_text(take(), "abc");
    assert_text(take(), "fails");
    assert_error(&error, ERROR_PROBLEM, "disk full");
}

Test(channels, are_ended_even_if_opened_after_the_connection_closed)
{
    channels_end_all(channels);
    channel = channels_open(channels, latch, 5);
    assert_text(take(), "fails");
    assert_error(&error, ERROR_RETRY, "closed");
}
