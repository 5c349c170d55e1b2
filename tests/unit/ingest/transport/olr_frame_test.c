#include "ingest/transport/olr_frame.h"

#include <criterion/criterion.h>

#define BYTES(literal) cursor_over(literal, sizeof(literal) - 1)

static OlrDataFrame read_message(const char *text)
{
    OlrDataFrame message;

    cr_assert(olr_data_frame_read(cursor_over(text, strlen(text)), &message, NULL), "%s", text);
    return message;
}

static void assert_refused(Cursor body, const char *expected)
{
    g_autoptr(GError) error = NULL;
    OlrDataFrame message;

    cr_assert_not(olr_data_frame_read(body, &message, &error));
    cr_assert(strstr(error->message, expected), "%s", error->message);
}

Test(olr_frame, a_frame_is_taken_only_once_it_is_whole)
{
    static const char frames[] = "\3\0\0\0abc\0\0\0\0";
    Cursor body;

    for (size_t length = 0; length < 7; length++) {
        Cursor part = cursor_over(frames, length);
        cr_assert(olr_frame_take(&part, &body, NULL));
        cr_assert(body.failed);
        cr_assert_eq(cursor_left(&part), length);
    }
    Cursor input = BYTES(frames);
    cr_assert(olr_frame_take(&input, &body, NULL));
    cr_assert(!body.failed && cursor_left(&body) == 3);
    cr_assert(olr_frame_take(&input, &body, NULL));
    cr_assert(!body.failed && cursor_left(&body) == 0);
    g_autoptr(Pb__OlrReply) reply = olr_reply_read(body, NULL);
    cr_assert_eq(reply->code, PB__OLR_REPLY__CODE__READY);
}

Test(olr_frame, a_long_length_and_an_oversized_frame_are_refused)
{
    const Cursor inputs[] = {BYTES("\377\377\377\377\3\0\0\0\0\0\0\0abc"), BYTES("\1\0\0\20"), BYTES("HTTP/1.1 400")};

    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++) {
        g_autoptr(GError) error = NULL;
        Cursor input = inputs[i];
        Cursor body;
        cr_assert_not(olr_frame_take(&input, &body, &error));
        cr_assert(strstr(error->message, "the limit is 256 MiB"), "%s", error->message);
    }
}

Test(olr_frame, a_request_has_its_length_in_front_with_the_low_byte_first)
{
    static const char expected[] = "\10\0\0\0\10\3\22\2hq\110\0";
    g_autoptr(GString) frame = g_string_new(NULL);
    Pb__OlrRequest request = PB__OLR_REQUEST__INIT;

    request.has_code = request.has_c_idx = true;
    request.code = PB__OLR_REQUEST__CODE__CONFIRM;
    request.database = "hq";
    olr_frame_append(frame, &request);
    cr_assert_eq(frame->len, sizeof expected - 1);
    cr_assert_arr_eq(frame->str, expected, frame->len);
}

Test(olr_frame, the_mark_comes_from_the_header_and_not_from_a_row)
{
    const OlrDataFrame message = read_message("{\"db\": \"c_scn\", \"c_idx\" : 12, \"c_scn\":\n18446744073709551614,"
                                              "\"payload\": [{\"op\": \"c\", \"after\": {\"op\": \"commit\"}}]}");

    cr_assert_eq(message.mark.scn, UINT64_MAX - 1);
    cr_assert_eq(message.mark.index, 12);
    cr_assert_eq(message.op, OLR_OP_CHANGE);
    assert_refused(BYTES("{\"payload\":[{\"after\":{\"c_scn\":1,\"c_idx\":1}}]}"), "without a valid c_scn");
    assert_refused(BYTES("{\"c_scn\":18446744073709551616,\"c_idx\":1,\"payload\":[]}"), "without a valid c_scn");
    assert_refused(BYTES("{\"c_scn\":7,\"c_idx\":"), "without a valid c_scn");
}

Test(olr_frame, the_protobuf_format_is_refused_by_name)
{
    assert_refused(BYTES("\10\5\120\7\130\1"), "protobuf format");
    assert_refused(BYTES("\377"), "does not speak");
}

Test(olr_frame, every_spelling_of_the_time_is_read)
{
    static const char *const members[] = {
        "\"tm\":1778051289000000000",        "\"tm\":1778051289",
        "\"tms\":\"1778051289000\"",         "\"tms\":\"2026-05-06T07:08:09.000Z\"",
        "\"tms\":\"2026-05-06 07:08:09.0\"",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        g_autofree char *text = g_strdup_printf("{%s,\"c_scn\":5,\"c_idx\":1,\"payload\":[]}", members[i]);
        const OlrDataFrame message = read_message(text);
        cr_assert_eq(olr_data_frame_time_s(&message), 1778051289, "%s", text);
    }
    const OlrDataFrame timeless = read_message("{\"c_scn\":5,\"c_idx\":1,\"payload\":[{\"after\":{\"tm\":9}}]}");
    cr_assert_eq(olr_data_frame_time_s(&timeless), 0);
}
