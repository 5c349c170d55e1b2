#include "capture/session.h"

#include "base/log.h"
#include "base/text.h"
#include "capture/control.h"
#include "capture/history.h"
#include "capture/pump.h"
#include "capture/upgrade.h"
#include "capture/watch.h"
#include "postgres/quote.h"

static void announce(const CutterContext *context, const Position *start)
{
    desk_forget(context->desk);
    Pb__Report *report = runner_edit(context->runner);
    report->state = PB__STATE__STREAMING;
    report->attempt = token_new();
    report->lag_us = 0;
    position_to_message(start, report->position);
    runner_publish(context->runner);
    log_info(context->site->who, "streams from " LSN_FORMAT, LSN_ARGUMENTS(start->lsn));
}

static bool run_threads(CutterContext *context, Stream *stream, TrailWriter *writer, const SlotRecord *record,
                        Pb__Cut **cut, GError **error)
{
    Latch *latch = runner_latch(context->runner);
    Pb__Origin *origin = context->origin;
    const History history = {context->slot, context->database, stream, origin};
    g_autoptr(Gate) gate = gate_new(latch);
    Position start = trail_writer_position(writer);
    g_autoptr(Pb__Spec) spec = *cut != NULL && (*cut)->plan->spec != NULL ? message_copy((*cut)->plan->spec) : NULL;
    SlotState state;

    /* A new epoch needs the hub's tables, and a capture that the hub has refused must not take the slot. */
    while (spec == NULL && (spec = desk_spec(context->desk)) == NULL) {
        if (!latch_wait(latch, WAIT_FOREVER, error)) {
            return false;
        }
    }
    if (!history_check(&history, *cut != NULL ? (*cut)->origin : NULL, &start, &state, error)) {
        return false;
    }
    if (*cut == NULL) {
        start = (Position){.epoch = token_new(), .lsn = state.confirmed_lsn};
        origin->start_lsn = start.lsn;
        /* A reset follows a loss, which a target that `load: none` trusts would have missed too. */
        context->slot_is_as_prepared = record->lsn == state.confirmed_lsn && record->reset_us == 0;
    }
    stream_start(stream, start.lsn);
    announce(context, &start);
    context->gate = gate;
    context->database->latch = desk_latch(context->desk);
    g_autoptr(Cutter) cutter = cutter_new(context, *cut, spec);
    Control control = {context, cutter};
    g_autoptr(Worker) worker = worker_start("control", control_run, &control, desk_latch(context->desk), latch);
    return pump_run(&(PumpContext){context->site, context->runner, stream, gate, worker, writer, start,
                                   state.server_lsn, state.now_us},
                    g_steal_pointer(cut), error);
}

static Stream *open_stream(const Slot *slot, const Database *database, GError **error)
{
    Stream *stream = stream_open(slot, database->latch, error);

    /* The same user has just been let in for SQL. */
    if (stream == NULL && error_is(*error, ERROR_PROBLEM)) {
        g_autofree char *user = quoted_identifier(PQuser(database->connection));
        error_hint(error, "if it is the right that is missing: ALTER ROLE %s REPLICATION", user);
    }
    return stream;
}

/* The event trigger may have got its key since the trail's last cut. */
static bool upgrade(const Slot *slot, Database *database, const Pb__Cut *cut, GError **error)
{
    g_autofree char *sql = upgrade_sql(database, error);
    Watch watch;

    return sql != NULL && upgrade_run(sql, database, slot->site->who, error) &&
           (cut == NULL || cut->plan->spec == NULL ||
            (catalog_read_watch(database, cut->plan->spec, slot->name, &watch, error) &&
             watch_read_key(database, &watch, cut->plan, error)));
}

bool capture_session(const CaptureSite *site, Runner *runner, Desk *desk, TrailWriter *writer, GError **error)
{
    Latch *latch = runner_latch(runner);
    g_autoptr(Database) database = database_connect(site->dsn, CONNECT_SQL, site->who, latch, error);
    g_autofree char *name = database != NULL ? slot_name(database, site->name, error) : NULL;
    const Slot slot = {site, name};
    g_autoptr(Stream) stream = name != NULL ? open_stream(&slot, database, error) : NULL;
    g_autoptr(Pb__Origin) origin = stream != NULL ? history_identify(stream, error) : NULL;
    g_autoptr(Pb__Cut) cut = NULL;
    SlotRecord record;

    if (origin == NULL || !slot_read_record(name, database, &record, error) ||
        !trail_writer_last_cut(writer, &cut, error) || !upgrade(&slot, database, cut, error)) {
        return false;
    }
    if (cut != NULL && (cut->origin == NULL || record.reset_us > cut->origin->reset_us)) {
        log_info(site->who, "starts afresh, since the source was reset");
        return true;
    }
    origin->reset_us = cut != NULL ? cut->origin->reset_us : record.reset_us;
    origin->start_lsn = cut != NULL ? cut->origin->start_lsn : 0;
    CutterContext context = {site, runner, desk, .database = database, .slot = &slot, .origin = origin};
    return run_threads(&context, stream, writer, &record, &cut, error);
}
