#include "capture/gauges.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/absent_standbys.sql.h"
#include "capture/common/patroni.h"
#include "capture/common/server_version.h"
#include "capture/open_transactions.sql.h"
#include "trail/disk_space.h"

enum {
    WAL_PAGE_BYTES = 8192,
    PAUSED_INTERVAL_MS = 5000
};

void gauge_reader_clear(GaugeReader *reader)
{
    g_clear_pointer(&reader->last, message_free);
}

static void read_trail(const CaptureContext *capture, Trail *trail, Pb__Gauges *gauges)
{
    const ConfigTrail *config = &capture->trail;
    const TrailUsage usage = trail_usage(trail);
    const Position end = trail_readable(trail);
    /* Segments that the hub already has can be purged to make room. */
    const int64_t on_disk = disk_space_available(capture->directory, config, DISK_FOR_CAPTURE) +
                            (int64_t)(usage.bytes - usage.backlog_bytes);
    const int64_t in_trail = (int64_t)trail_purge_target_bytes(config) - (int64_t)usage.backlog_bytes;

    gauges->room_bytes = (uint64_t)MAX(MIN(on_disk, in_trail), 0);
    gauges->trail_bytes = usage.bytes;
    gauges->pending_us = trail_progress(trail).pending_us;
    gauges->checkpoint_age_us = clock_age_us(trail_progress(trail).written_ms);
    gauges->end = message_from_position(&end);
}

/* How long the log has had something that the stream has not read. The stream reveals a commit's age only when it
 * delivers that commit, so a stalled stream would otherwise look like an idle source. */
static int64_t measure_unread(GaugeReader *reader, const SlotState *slot, uint64_t read_lsn)
{
    if (read_lsn < reader->awaited_lsn) {
        return slot->now_us - reader->awaited_us;
    }
    /* A log that is flushed to the end of a page may end within a record, which cannot be read yet. */
    reader->awaited_lsn = slot->server_lsn % WAL_PAGE_BYTES != 0 ? slot->server_lsn : 0;
    reader->awaited_us = slot->now_us;
    return 0;
}

static int64_t age_since_first_seen(const Pb__Gauges *last, uint32_t xid, int64_t now_us)
{
    for (size_t i = 0; last != NULL && i < last->n_transactions; i++) {
        if (last->transactions[i]->xid == xid) {
            return last->transactions[i]->age_us + now_us - last->source_time_us;
        }
    }
    return 0;
}

static bool read_transactions(const GaugeReader *reader, Database *database, Pb__Gauges *gauges, GError **error)
{
    enum {
        XID,
        PID,
        OWNER,
        BEGAN
    };
    g_autoptr(PGresult) rows = database_query_prepared(database, OPEN_TRANSACTIONS_SQL, PARAMETERS(NULL), error);

    for (int row = 0; row < PQntuples(rows); row++) {
        Pb__OpenTransaction *open = MESSAGE_NEW(open_transaction);
        open->xid = (uint32_t)result_integer(rows, row, XID);
        open->pid = (uint32_t)result_integer(rows, row, PID);
        open->user = result_copy(rows, row, OWNER);
        open->age_us = PQgetisnull(rows, row, BEGAN)
                           ? age_since_first_seen(reader->last, open->xid, gauges->source_time_us)
                           : gauges->source_time_us - result_integer(rows, row, BEGAN);
        MESSAGE_APPEND(gauges, transactions, open);
    }
    return rows != NULL;
}

static bool read_server(const ReplicationSlot *slot, Database *database, Pb__Gauges *gauges, GError **error)
{
    g_autoptr(PGresult) absent = database_query_prepared(database, ABSENT_STANDBYS_SQL, PARAMETERS(slot->name), error);
    g_autoptr(GError) fault = NULL;

    for (int row = 0; row < PQntuples(absent); row++) {
        MESSAGE_APPEND(gauges, absent_standbys, result_copy(absent, row, 0));
    }
    if (!server_version_check(PQserverVersion(database->connection), &fault)) {
        message_take_text(&gauges->server_fault, g_strdup(fault->message));
    }
    return absent != NULL;
}

static bool read_patroni(const ReplicationSlot *slot, Database *database, Pb__Gauges *gauges, GError **error)
{
    g_autoptr(GError) risk = NULL;
    PatroniVerdict verdict = PATRONI_KEEPS_SLOT;

    if (!patroni_check(database, slot->name, &verdict, error)) {
        return false;
    }
    if (verdict != PATRONI_KEEPS_SLOT) {
        patroni_describe(verdict, slot->name, &risk);
        message_take_text(&gauges->patroni_risk, g_strdup(risk->message));
        gauges->patroni_risk_is_certain = verdict == PATRONI_DROPS_SLOT;
    }
    return true;
}

bool gauges_report(GaugeReader *reader, const ReplicationSlot *slot, Database *database, GError **error)
{
    g_autoptr(Trail) trail = hub_requests_changes(reader->hub_requests);
    SlotState state;

    if (!slot_check(slot, database, trail_readable(trail).epoch != 0 ? SLOT_ANY_LSN : 0, &state, error)) {
        return false;
    }
    Pb__Gauges *gauges = MESSAGE_NEW(gauges);
    read_trail(slot->capture, trail, gauges);
    gauges->source_time_us = state.now_us;
    gauges->wal_held_bytes = state.server_lsn - MIN(state.restart_lsn, state.server_lsn);
    gauges->unread_us = measure_unread(reader, &state, MAX(gauges->end->lsn, state.confirmed_lsn));
    const bool ok = read_transactions(reader, database, gauges, error) && read_server(slot, database, gauges, error) &&
                    read_patroni(slot, database, gauges, error);
    gauge_reader_clear(reader);
    reader->last = gauges;
    if (ok) {
        Pb__Report *report = runner_edit(reader->runner);
        message_free(report->gauges);
        report->gauges = message_copy(gauges);
        runner_publish(reader->runner);
    }
    return ok;
}

void gauges_withdraw(Runner *runner)
{
    Pb__Report *report = runner_edit(runner);

    g_clear_pointer(&report->gauges, message_free);
    runner_publish(runner);
}

/* Does not stay connected, because the pause may be for maintenance of the source. */
static bool check_slot(GaugeReader *reader, const CaptureContext *capture, Latch *latch, GError **error)
{
    g_autoptr(Database) database = database_connect(capture->dsn, CONNECT_SQL, capture->who, latch, error);
    g_autofree char *name = database != NULL ? slot_name(database, capture->name, error) : NULL;

    return name != NULL && gauges_report(reader, &(ReplicationSlot){capture, name}, database, error);
}

bool gauges_run_while_paused(const CaptureContext *capture, Runner *runner, HubRequests *hub_requests, GError **error)
{
    Latch *latch = runner_latch(runner);
    g_auto(GaugeReader) reader = {.runner = runner, .hub_requests = hub_requests};
    g_autoptr(GError) last = NULL;

    do {
        g_autoptr(GError) failure = NULL;
        if (!check_slot(&reader, capture, latch, &failure) && !latch_is_cancelled(latch)) {
            gauges_withdraw(runner);
            if (!error_equal(failure, last)) {
                log_error(capture->who, "is paused, and cannot check its slot", failure);
            }
        }
        /* If the source cannot be reached, that may be the reason for the pause, and it says nothing new about the
         * slot. */
        if (!error_is(failure, ERROR_RETRY)) {
            runner_set_paused_problem(runner, failure);
        }
        g_clear_error(&last);
        last = g_steal_pointer(&failure);
    } while (latch_sleep(latch, PAUSED_INTERVAL_MS, error));
    runner_set_paused_problem(runner, NULL);
    gauges_withdraw(runner);
    return false;
}
