#include "ingest/transport/olr_session.h"

#include <criterion/criterion.h>

#define NONE UINT64_MAX
#define REPLY(name) PB__OLR_REPLY__CODE__##name
#define REQUEST(name) PB__OLR_REQUEST__CODE__##name

static OlrSession session;
static Pb__OlrRequest request;
static OlrStep step;
static GError *error;
static const char *xid;

static void reconnect(void)
{
    g_clear_error(&error);
    session = (OlrSession){.database = "hq",
                           .after_scn = session.after_scn,
                           .start_scn = session.start_scn,
                           .committed = session.last,
                           .last = session.last};
    request = olr_session_greet(&session);
}

static void set_up(void)
{
    session = (OlrSession){.after_scn = 100, .start_scn = 100};
    xid = "1.1.1";
    reconnect();
}

static void tear_down(void)
{
    g_clear_error(&error);
}

TestSuite(olr_session, .init = set_up, .fini = tear_down);

static bool answer(Pb__OlrReply__Code code, uint64_t first_scn, uint64_t c_scn, uint64_t c_idx)
{
    const Pb__OlrReply reply = {.code = code, .first_scn = first_scn, .c_scn = c_scn, .c_idx = c_idx};

    return olr_session_take_reply(&session, &reply, &request, &step, &error);
}

static void start(void)
{
    cr_assert(answer(REPLY(READY), 0, 0, 0) && answer(REPLY(REPLICATE), 100, NONE, 0));
    cr_assert_eq(step, OLR_STEP_STREAM);
}

static void resume(uint64_t first_scn, uint64_t c_scn, uint64_t c_idx)
{
    reconnect();
    cr_assert(answer(REPLY(REPLICATE), first_scn, c_scn, c_idx) && answer(REPLY(REPLICATE), 0, 0, 0));
    cr_assert_eq(step, OLR_STEP_STREAM);
}

/* Sends a message for each letter: begin, row, commit or checkpoint (k). Returns a letter for each verdict (drop,
 * repeat or new), and a ! if it stops. */
static const char *stream(uint64_t scn, uint64_t index, const char *ops)
{
    static char verdicts[400];
    char *next = verdicts;

    for (; *ops != '\0' && error == NULL; ops++, index++) {
        g_autofree char *text = g_strdup_printf("%lu %lu %s %c", scn, index, xid, *ops);
        const OlrDataFrame message = {
            cursor_over(text, strlen(text)), {scn, index}, (OlrOp)strcspn("brck", (char[]){*ops, 0})};
        const bool is_checked = session.needs_overlap && session.received.mark.scn == 0;
        OlrVerdict verdict = OLR_DROP;
        const bool ok = (!is_checked || olr_session_check_overlap(&session, &message, &error)) &&
                        olr_session_take_message(&session, &message, &verdict, &error);
        *next++ = "drn!"[ok ? verdict : 3];
    }
    *next = '\0';
    return verdicts;
}

static void stream_rows(uint64_t scn, uint64_t index, size_t count)
{
    g_autofree char *ops = g_strnfill(count, 'r');

    stream(scn, index, ops);
    cr_assert_null(error);
}

#define assert_stream(scn, index, ops, expected)                        \
    do {                                                                \
        const char *verdicts = stream(scn, index, ops);                 \
        cr_assert_str_eq(verdicts, expected, "verdicts: %s", verdicts); \
    } while (0)
#define assert_error(text) cr_assert(error != NULL && strstr(error->message, text), "%s", error ? error->message : "")
#define assert_request(name, scn, index) \
    cr_assert(request.code == REQUEST(name) && request.c_scn == (scn) && request.c_idx == (index))

Test(olr_session, it_starts_at_after_scn_or_else_now)
{
    cr_assert(answer(REPLY(READY), 0, 0, 0));
    cr_assert(request.code == REQUEST(START) && request.start_scn == 100);
    session.after_scn = session.start_scn = 0;
    reconnect();
    cr_assert(answer(REPLY(READY), 0, 0, 0));
    cr_assert_eq(request.start_scn, NONE);
    cr_assert(answer(REPLY(REPLICATE), 5000, NONE, 0));
}

Test(olr_session, a_server_without_state_starts_where_it_first_did)
{
    start();
    stream(101, 1, "brck");
    stream(200, 1, "k");
    reconnect();
    cr_assert(answer(REPLY(READY), 0, 0, 0));
    cr_assert_eq(request.start_scn, 100);
    cr_assert_not(answer(REPLY(FAILED_START), 0, 0, 0));
    assert_error("could not start at SCN 100");
    assert_error("state directory");
}

Test(olr_session, it_asks_again_while_the_server_is_starting)
{
    cr_assert(answer(REPLY(REPLICATE), NONE, NONE, 0));
    cr_assert_eq(step, OLR_STEP_ASK_LATER);
    cr_assert(answer(REPLY(READY), 0, 0, 0) && answer(REPLY(STARTING), 0, 0, 0));
    cr_assert(step == OLR_STEP_ASK_LATER && request.code == REQUEST(INFO));
}

Test(olr_session, a_new_copy_asks_a_running_server_for_everything)
{
    cr_assert(answer(REPLY(READY), 0, 0, 0) && answer(REPLY(ALREADY_STARTED), 90, NONE, 0));
    assert_request(CONTINUE, 1, 0);
    assert_stream(98, 7, "rcbrck", "ddnnnn");
}

Test(olr_session, a_wrong_name_and_an_unknown_reply_are_refused)
{
    cr_assert_not(answer(REPLY(INVALID_DATABASE), 0, 0, 0));
    assert_error("set `database`");
    reconnect();
    cr_assert_not(answer(REPLY(INVALID_COMMAND), 0, 0, 0));
    assert_error("answered INFO with the code 7");
}

Test(olr_session, it_continues_before_its_last_group_and_gives_that_again)
{
    start();
    stream(110, 1, "brc");
    reconnect();
    cr_assert(answer(REPLY(REPLICATE), 100, NONE, 0));
    assert_request(CONTINUE, 109, 0);
    assert_stream(109, 2, "rck", "ddd");
    cr_assert(olr_session_expects_more(&session));
    assert_stream(110, 1, "brcbrck", "rrrnnnn");
    cr_assert_not(olr_session_expects_more(&session));
}

Test(olr_session, a_spooled_transaction_is_joined_to_the_stream_at_its_last_message)
{
    start();
    stream(110, 1, "brrr");
    resume(100, 110, 2);
    assert_stream(110, 3, "rrr", "ddn");
    cr_assert(olr_session_expects_more(&session));
    resume(100, 110, 2);
    assert_stream(110, 6, "rc", "nn");
}

Test(olr_session, a_server_that_starts_after_the_position_is_a_gap)
{
    cr_assert_not(answer(REPLY(REPLICATE), 101, NONE, 0));
    assert_error("`after_scn` is 100, but OpenLogReplicator only has the changes after SCN 101");
    reconnect();
    start();
    stream(110, 1, "brck");
    reconnect();
    cr_assert_not(answer(REPLY(REPLICATE), 111, NONE, 0));
    assert_error("has read up to c_scn 110 c_idx 4");
    assert_error("fill the copy again");
    assert_error("0x1000");
}

Test(olr_session, a_skipped_gap_goes_on_at_the_next_transaction)
{
    start();
    stream(110, 1, "brck");
    resume(100, 150, 0);
    assert_stream(160, 9, "r", "!");
    cr_assert(session.has_gap);
    g_clear_error(&error);
    olr_session_skip_gap(&session);
    assert_stream(160, 9, "rcbrck", "ddnnnn");
}

Test(olr_session, unconfirmed_messages_that_do_not_come_again_need_a_restart)
{
    start();
    stream(110, 1, "brck");
    resume(100, 109, 0);
    assert_stream(120, 1, "b", "!");
    assert_error("goes on at c_scn 120 c_idx 1\nhint: restart OpenLogReplicator");
    resume(109, NONE, 0);
    assert_stream(110, 1, "brck", "rrrr");
}

Test(olr_session, confirmations_past_the_position_are_no_gap_if_the_stream_overlaps)
{
    start();
    stream(110, 1, "brc");
    resume(100, 150, 0);
    assert_stream(110, 1, "brc", "rrr");
    resume(100, 150, 0);
    cr_assert(olr_session_is_behind(&session));
    cr_assert_not(olr_session_check_overlap(&session, NULL, &error));
    assert_error("dropped the messages up to c_scn 150 c_idx 1");
}

Test(olr_session, a_group_that_a_restart_has_cut_short_is_a_gap)
{
    start();
    stream(105, 1, "k");
    stream(110, 1, "brr");
    resume(110, NONE, 0);
    assert_stream(111, 1, "k", "!");
    assert_error("\"queue-size\"");
    resume(110, NONE, 0);
    xid = "2.2.2";
    assert_stream(110, 1, "brr", "dd!");
    assert_error("other messages");
    resume(110, NONE, 0);
    assert_stream(110, 1, "br", "dd");
    assert_stream(111, 1, "k", "!");
    resume(110, NONE, 0);
    xid = "1.1.1";
    assert_stream(110, 1, "brrc", "dddn");
}

Test(olr_session, a_commit_without_its_checkpoint_does_not_show_that_the_group_is_whole)
{
    start();
    stream(105, 1, "k");
    stream(110, 1, "brc");
    resume(110, NONE, 0);
    assert_stream(111, 1, "k", "!");
    resume(105, NONE, 0);
    assert_stream(110, 1, "brck", "rrrn");
    resume(110, NONE, 0);
    assert_stream(111, 1, "k", "n");
}

Test(olr_session, confirmations_past_the_position_are_a_gap_after_a_restart_too)
{
    start();
    stream(110, 1, "brck");
    resume(110, 150, 2);
    assert_stream(160, 1, "b", "!");
    assert_error("dropped the messages up to c_scn 150 c_idx 3");
}

Test(olr_session, a_checkpoint_that_does_not_move_the_position_is_dropped)
{
    start();
    stream(110, 1, "brck");
    assert_stream(110, 4, "k", "d");
    assert_stream(115, 0, "k", "d");
    assert_stream(120, 1, "brc", "nnn");
}

Test(olr_session, a_server_that_has_confirmed_something_is_not_starting)
{
    cr_assert(answer(REPLY(REPLICATE), NONE, 90, 0));
    assert_request(CONTINUE, 1, 0);
}

Test(olr_session, a_falling_c_scn_stops_it)
{
    start();
    stream(110, 1, "brc");
    assert_stream(108, 1, "b", "!");
    assert_error("c_scn fell from 110 to 108\nhint: use OpenLogReplicator 1.9.0");
}

Test(olr_session, a_hole_in_c_idx_stops_it_unless_hidden_checkpoints_explain_it)
{
    start();
    assert_stream(110, 2, "brc", "nnn");
    assert_stream(110, 7, "br", "nn");
    assert_stream(110, 10, "c", "!");
    assert_error("after c_scn 110 c_idx 8 came c_scn 110 c_idx 10");
    session.last = (OlrPoint){0};
    reconnect();
    start();
    stream(110, 1, "brck");
    assert_stream(111, 2, "b", "!");
}

Test(olr_session, the_spool_gives_way_only_if_nothing_in_it_was_confirmed)
{
    const OlrMark spooled = {110, 1};

    start();
    stream(110, 1, "brr");
    resume(100, 110, 0);
    session.committed = (OlrPoint){0};
    cr_assert_not(olr_session_replace_spool(&session, spooled, spooled));
    session.confirmed_before = (OlrMark){0};
    cr_assert_not(olr_session_replace_spool(&session, (OlrMark){110, 2}, spooled));
    cr_assert(olr_session_replace_spool(&session, spooled, spooled));
    cr_assert_eq(session.last.mark.scn, 0);
}

Test(olr_session, a_commit_confirms_the_groups_before_the_last_one)
{
    start();
    stream(110, 1, "brck");
    stream(120, 1, "k");
    cr_assert(olr_session_release(&session, (OlrMark){120, 1}, &request));
    assert_request(CONFIRM, 119, UINT32_MAX);
    cr_assert_not(olr_session_release(&session, (OlrMark){120, 1}, &request));
    cr_assert_eq(olr_session_stall_ms(&session), OLR_NEVER);
}

Test(olr_session, a_full_queue_confirms_earlier_groups_first_and_then_all_but_one_message)
{
    start();
    stream(105, 1, "k");
    stream(110, 1, "b");
    stream_rows(110, 2, 98);
    const int64_t short_ms = olr_session_stall_ms(&session);
    request = olr_session_end_stall(&session);
    assert_request(CONFIRM, 109, UINT32_MAX);

    stream_rows(110, 100, 1);
    cr_assert_gt(olr_session_stall_ms(&session), short_ms);
    request = olr_session_end_stall(&session);
    assert_request(CONFIRM, 110, 98);
    cr_assert_eq(olr_session_stall_ms(&session), OLR_NEVER);

    stream_rows(110, 101, 98);
    cr_assert_gt(olr_session_stall_ms(&session), short_ms);
    stream_rows(110, 199, 1);
    cr_assert_eq(olr_session_stall_ms(&session), short_ms);
}

Test(olr_session, without_checkpoints_the_last_message_is_confirmed_once_it_is_committed)
{
    start();
    stream(110, 1, "brc");
    cr_assert_eq(olr_session_stall_ms(&session), OLR_NEVER);
    olr_session_release(&session, (OlrMark){110, 3}, &request);
    cr_assert_neq(olr_session_stall_ms(&session), OLR_NEVER);
    request = olr_session_end_stall(&session);
    assert_request(CONFIRM, 110, 2);
    resume(100, 110, 2);
    assert_stream(120, 1, "brc", "nnn");
}
