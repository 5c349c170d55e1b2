#include "capture/session.h"

#include "base/log.h"
#include "base/text.h"
#include "capture/control.h"
#include "capture/pump.h"
#include "capture/slot.h"

static bool check_history(const CutterContext *context, const Pb__Cut *cut, const Position *end, SlotState *state,
                          GError **error)
{
    if (cut != NULL && strcmp(cut->server, context->server) != 0) {
        error_set(
            error, ERROR_PROBLEM,
            "the source is %s, and the trail was read from %s; following a failover or a restore is not supported yet",
            context->server, cut->server);
        return slot_hint_restart(context->slot, error);
    }
    if (!slot_check(context->slot, context->database, end->lsn, state, error)) {
        return false;
    }
    if (end->lsn > state->server_lsn) {
        error_set(error, ERROR_PROBLEM,
                  "the source has gone back to " LSN_FORMAT ", and the trail has reached " LSN_FORMAT,
                  LSN_ARGUMENTS(state->server_lsn), LSN_ARGUMENTS(end->lsn));
        return slot_hint_restart(context->slot, error);
    }
    return !state->is_active ||
           error_set(error, ERROR_RETRY, "another process is reading the slot %s", context->slot->name);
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
    SlotState state;

    if (!trail_writer_last_cut(writer, &cut, error) || !check_history(context, cut, &start, &state, error)) {
        return false;
    }
    if (cut == NULL) {
        start = (Position){.epoch = token_new(), .lsn = state.confirmed_lsn};
        if (!slot_is_as_prepared(context->slot, context->database, &state, &context->slot_is_as_prepared, error)) {
            return false;
        }
    }
    stream_start(stream, start.lsn);
    announce(context, &start);
    context->gate = gate;
    context->database->latch = desk_latch(context->desk);
    g_autoptr(Cutter) cutter = cutter_new(context, cut != NULL ? cut->plan : NULL);
    Control control = {context, cutter};
    g_autoptr(Worker) worker = worker_start("control", control_run, &control, desk_latch(context->desk), latch);
    return pump_run(
        &(PumpContext){context->site, context->runner, stream, gate, worker, writer, start, state.server_lsn},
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
    g_autofree char *name = database != NULL ? slot_name(database, site->name, error) : NULL;
    const Slot slot = {site, name};
    g_autoptr(Stream) stream = name != NULL ? stream_open(&slot, latch, error) : NULL;
    if (stream == NULL) {
        /* The same user has just been let in for SQL. */
        return name != NULL && error_is(*error, ERROR_PROBLEM) &&
               error_hint(error, "if it is the right that is missing: ALTER ROLE %s REPLICATION",
                          PQuser(database->connection));
    }
    CutterContext context = {site, runner, desk, .database = database, .slot = &slot, .server = stream_server(stream)};
    return run_threads(&context, stream, writer, error);
}
