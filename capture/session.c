#include "capture/session.h"

#include "base/log.h"
#include "base/text.h"
#include "capture/control.h"
#include "capture/pump.h"
#include "capture/slot.h"

static bool check_history(const Stream *stream, const Pb__Cut *cut, const Position *end, GError **error)
{
    if (cut != NULL && strcmp(cut->server, stream_server(stream)) != 0) {
        return error_set(error, ERROR_PROBLEM,
                         "the source is %s, and the trail was read from %s; following a failover or a "
                         "restore is not supported yet",
                         stream_server(stream), cut->server);
    }
    if (end->lsn > stream_server_lsn(stream)) {
        return error_set(error, ERROR_PROBLEM,
                         "the source has gone back to " LSN_FORMAT ", and the trail has reached " LSN_FORMAT,
                         LSN_ARGUMENTS(stream_server_lsn(stream)), LSN_ARGUMENTS(end->lsn));
    }
    return true;
}

/* Only once the slot is ours can nobody move it any more. The server would skip to it without a word. */
static bool start_stream(CutterContext *context, Stream *stream, const Pb__Cut *cut, Position *start, GError **error)
{
    SlotState state;

    if (!check_history(stream, cut, start, error)) {
        return slot_hint_restart(context->site, context->slot, error);
    }
    if (!stream_start(stream, context->slot, start->lsn, error) ||
        !slot_read(context->database, context->slot, &state, error)) {
        return false;
    }
    context->slot_is_as_prepared = state.is_as_prepared;
    if (cut == NULL) {
        *start = (Position){.epoch = token_new(), .lsn = state.confirmed_lsn};
    } else if (state.confirmed_lsn > start->lsn) {
        error_set(error, ERROR_PROBLEM,
                  "the slot is at " LSN_FORMAT " and the trail at " LSN_FORMAT ": the changes between them are lost",
                  LSN_ARGUMENTS(state.confirmed_lsn), LSN_ARGUMENTS(start->lsn));
        return slot_hint_restart(context->site, context->slot, error);
    }
    return true;
}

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

static bool run_threads(CutterContext *context, Stream *stream, TrailWriter *writer, GError **error)
{
    Latch *latch = runner_latch(context->runner);
    g_autoptr(Gate) gate = gate_new(latch);
    g_autoptr(Pb__Cut) cut = NULL;
    Position start = trail_writer_position(writer);

    if (!trail_writer_last_cut(writer, &cut, error) || !start_stream(context, stream, cut, &start, error)) {
        return false;
    }
    announce(context, &start);
    context->gate = gate;
    context->database->latch = desk_latch(context->desk);
    g_autoptr(Cutter) cutter = cutter_new(context, cut != NULL ? cut->plan : NULL);
    Control control = {context, cutter};
    g_autoptr(Worker) worker = worker_start("control", control_run, &control, desk_latch(context->desk), latch);
    return pump_run(&(PumpContext){context->site, context->runner, stream, gate, worker, writer, start},
                    g_steal_pointer(&cut), error);
}

bool capture_session(const CaptureSite *site, Runner *runner, Desk *desk, TrailWriter *writer, GError **error)
{
    Latch *latch = runner_latch(runner);

    if (!trail_writer_revert(writer, error)) {
        return false;
    }
    trail_writer_publish(writer);
    g_autoptr(Database) database = database_connect(site->dsn, CONNECT_SQL, site->who, latch, error);
    g_autofree char *slot = database != NULL ? slot_name(database, site->name, error) : NULL;
    g_autoptr(Stream) stream = slot != NULL ? stream_open(site, latch, error) : NULL;
    return stream != NULL && run_threads(&(CutterContext){.site = site,
                                                          .runner = runner,
                                                          .desk = desk,
                                                          .database = database,
                                                          .slot = slot,
                                                          .server = stream_server(stream)},
                                         stream, writer, error);
}
