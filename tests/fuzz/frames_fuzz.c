/* What a peer sends over a connection, arriving in pieces whose size the first byte gives. */
#include "net/channels.h"
#include "net/frame.h"
#include "tests/fuzz/fuzz.h"

enum {
    MAX_BYTES = 1000,
    CREDIT_BYTES = 64
};

/* A frame of each kind, with nothing in its body. */
void fuzz_seed(GPtrArray *seeds)
{
    for (unsigned i = 0; i < pb__frame__descriptor.n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &pb__frame__descriptor.fields[i];
        g_autoptr(Pb__Frame) frame = MESSAGE_NEW(frame);
        struct evbuffer *bytes = evbuffer_new();

        frame->body_case = field->id;
        G_STRUCT_MEMBER(void *, frame, field->offset) = message_new(field->descriptor);
        evbuffer_add(bytes, "\x07", 1);
        frame_write(bytes, frame);
        g_ptr_array_add(seeds,
                        g_string_new_len((char *)evbuffer_pullup(bytes, -1), (gssize)evbuffer_get_length(bytes)));
        evbuffer_free(bytes);
    }
}

/* A peer's text reaches logs and terminals, where it must not look like a line of ours. */
static void check_peers_text(const char *text)
{
    g_autoptr(GError) error = NULL;

    error_from_peer(&error, ERROR_PROBLEM, text);
    g_assert_true(g_utf8_validate(error->message, -1, NULL));
    for (const char *at = error->message; *at != '\0'; at++) {
        g_assert_true(!g_ascii_iscntrl(*at) || g_str_has_prefix(at, "\nhint: "));
    }
}

static bool take_frame(Channels *channels, Pb__Frame *frame, GError **error)
{
    g_autoptr(Pb__Frame) copy = message_copy(frame);

    g_assert_true(copy != NULL && message_equal(copy, frame));
    switch (frame->body_case) {
    case PB__FRAME__BODY_DATA:
        return channels_deliver(channels, frame->data, error);
    case PB__FRAME__BODY_GONE:
        channels_end(channels, frame->gone);
        return true;
    case PB__FRAME__BODY_REFUSAL:
        check_peers_text(frame->refusal->message);
        return true;
    case PB__FRAME__BODY_REPORT:
        check_peers_text(frame->report->error);
        return true;
    default:
        return true;
    }
}

static bool take_frames(struct evbuffer *arrived, Channels *channels)
{
    for (;;) {
        g_autoptr(Pb__Frame) frame = NULL;
        g_autoptr(GError) error = NULL;
        if (!frame_read(arrived, MAX_BYTES, &frame, &error) || frame == NULL || !take_frame(channels, frame, &error)) {
            return error == NULL;
        }
    }
}

void fuzz_one(Cursor input)
{
    const size_t piece_bytes = cursor_u8(&input) + 1U;
    struct evbuffer *arrived = evbuffer_new();
    Latch *latch = latch_new();
    Channels *channels = channels_new();
    const uint32_t channel = channels_open(channels, latch, CREDIT_BYTES);
    size_t held_bytes = 0;

    for (bool is_sound = true; is_sound && cursor_left(&input) > 0;) {
        const Cursor piece = cursor_take(&input, MIN(piece_bytes, cursor_left(&input)));
        evbuffer_add(arrived, piece.at, cursor_left(&piece));
        is_sound = take_frames(arrived, channels);
    }
    for (GBytes *held = NULL; channels_take(channels, channel, &held, NULL) && held != NULL; g_bytes_unref(held)) {
        held_bytes += g_bytes_get_size(held);
    }
    g_assert_cmpuint(held_bytes, <=, CREDIT_BYTES);
    channels_free(channels);
    latch_free(latch);
    evbuffer_free(arrived);
}
