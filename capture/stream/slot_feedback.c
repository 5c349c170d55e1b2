#include "capture/stream/slot_feedback.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/log.h"
#include "capture/stream/pgoutput.h"
#include "capture/stream/synchronous_standby_match.sql.h"

/* After a stop the server reads its log again from the oldest open transaction on. So the stream runs for RUN_FACTOR
 * times as long as the last stop took. */
enum {
    ASK_MS = 500,
    SHORTEST_RUN_MS = 10000,
    LONGEST_RUN_MS = 600000,
    RUN_FACTOR = 5,
};

static bool ask_setting(SlotFeedback *feedback, GError **error)
{
    g_autoptr(PGresult) row = database_query(feedback->database, SYNCHRONOUS_STANDBY_MATCH_SQL, NULL, error);

    if (row == NULL) {
        return false;
    }
    /* The query may have consumed a wake-up that was meant for the caller. */
    latch_wake(feedback->database->latch);
    if (result_bool(row, 0, 0) && !feedback->is_matched) {
        log_info(feedback->slot->capture->who, "matches synchronous_standby_names, but will not confirm commits: it "
                                               "moves its slot between reads of the stream");
    }
    feedback->is_matched = result_bool(row, 0, 0);
    feedback->asked_ms = clock_ms();
    return true;
}

static bool put_status(const SlotFeedback *feedback, const Database *replication, uint64_t flushed_lsn)
{
    /* A server that shuts down waits until all is written. Where it can, it is to wait until the slot has moved. */
    const uint64_t written_lsn = feedback->is_matched ? feedback->synced_lsn : feedback->slot_lsn;
    /* The written, flushed and applied positions, and the time. The last byte is 0: no reply is wanted. */
    const uint64_t fields[] = {written_lsn, flushed_lsn, feedback->synced_lsn,
                               (uint64_t)(g_get_real_time() - pgoutput_time(0))};
    uint8_t status[1 + sizeof fields + 1] = {'r'};

    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        put_integer(status + 1 + i * sizeof *fields, fields[i], sizeof *fields);
    }
    return PQputCopyData(replication->connection, (const char *)status, sizeof status) >= 0;
}

bool slot_feedback_send(SlotFeedback *feedback, Database *replication, uint64_t synced_lsn, GError **error)
{
    const bool is_due =
        synced_lsn > feedback->slot_lsn && (feedback->is_shutting_down || clock_ms() - feedback->asked_ms >= ASK_MS);

    if (is_due && !feedback->is_shutting_down && !ask_setting(feedback, error)) {
        return false;
    }
    const bool moves_slot = is_due && !feedback->is_matched;
    feedback->synced_lsn = synced_lsn;
    feedback->slot_lsn = moves_slot ? synced_lsn : feedback->slot_lsn;
    /* database_flush() would also read, even while the trail is stalled. Unsent bytes go with the next message. */
    return ((!moves_slot || put_status(feedback, replication, synced_lsn)) && put_status(feedback, replication, 0) &&
            PQflush(replication->connection) >= 0) ||
           database_fail(replication, NULL, error);
}

static bool needs_stop(const SlotFeedback *feedback)
{
    return feedback->is_matched && feedback->synced_lsn > feedback->slot_lsn;
}

bool slot_feedback_stop_is_due(const SlotFeedback *feedback, bool has_own_reason)
{
    return (has_own_reason || needs_stop(feedback)) && feedback->stopped_ms == 0 &&
           clock_ms() >= feedback->next_stop_ms;
}

bool slot_feedback_take_stop(SlotFeedback *feedback, uint64_t resume_lsn, GError **error)
{
    SlotState state;

    feedback->stopped_ms = clock_ms();
    feedback->resume_lsn = resume_lsn;
    return slot_await_release(feedback->slot, feedback->database, resume_lsn, &state, error) &&
           (!needs_stop(feedback) || slot_advance(feedback->slot, feedback->database, feedback->synced_lsn, error));
}

void slot_feedback_note_progress(SlotFeedback *feedback, uint64_t lsn)
{
    if (feedback->stopped_ms != 0 && lsn >= feedback->resume_lsn) {
        const int64_t run_ms = (clock_ms() - feedback->stopped_ms) * RUN_FACTOR;
        feedback->next_stop_ms = clock_ms() + CLAMP(run_ms, SHORTEST_RUN_MS, LONGEST_RUN_MS);
        feedback->stopped_ms = 0;
    }
}
