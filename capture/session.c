#include "capture/session.h"

#include "base/log.h"
#include "base/text.h"
#include "capture/common/stale_slots.h"
#include "capture/control_thread.h"
#include "capture/event_trigger/install.h"
#include "capture/pg_upgrade/take_over.h"
#include "capture/stream/stream_loop.h"
#include "capture/stream/timeline_check.h"
#include "capture/trailhub_schema/upgrade.h"
#include "postgres/client/quote.h"

static void report_streaming(const CutterContext *context, const Position *start)
{
    Pb__Report *report = runner_edit(context->runner);

    report->state = PB__STATE__STREAMING;
    report->attempt = token_new();
    report->lag_us = 0;
    position_to_message(start, report->position);
    runner_publish(context->runner);
    log_info(context->capture->who, "streams from " LSN_FORMAT, LSN_ARGUMENTS(start->lsn));
}

/* `prepared_lsn` is where the first `prepare` made the slot, or 0 if it has been replaced since. */
static bool run_threads(CutterContext *context, Stream *stream, TrailWriter *writer, uint64_t prepared_lsn,
                        Pb__Cut **cut, GError **error)
{
    Latch *latch = runner_latch(context->runner);
    Pb__Origin *origin = context->origin;
    const TimelineCheck check = {context->slot, context->database, stream, origin};
    g_autoptr(CutQueue) cut_queue = cut_queue_new(latch);
    Position start = trail_writer_position(writer);
    g_autoptr(Pb__Spec) spec = *cut != NULL && (*cut)->plan->spec != NULL ? message_copy((*cut)->plan->spec) : NULL;
    SlotState state;

    /* A new epoch needs the hub's tables. This also keeps a capture that the hub refuses from taking the slot. */
    while (spec == NULL && (spec = hub_requests_spec(context->hub_requests)) == NULL) {
        if (!latch_wait(latch, WAIT_FOREVER, error)) {
            return false;
        }
    }
    if (!timeline_check(&check, *cut != NULL ? (*cut)->origin : NULL, &start, &state, error)) {
        return false;
    }
    if (*cut == NULL) {
        start = (Position){.epoch = token_new(), .lsn = state.confirmed_lsn};
        origin->start_lsn = start.lsn;
        context->slot_is_as_prepared = prepared_lsn == state.confirmed_lsn;
    }
    stream_start(stream, start.lsn);
    hub_requests_forget(context->hub_requests);
    report_streaming(context, &start);
    context->cut_queue = cut_queue;
    context->database->latch = hub_requests_latch(context->hub_requests);
    g_autoptr(CurrentPlan) current_plan = context->current_plan = current_plan_new(g_steal_pointer(cut));
    g_autoptr(Cutter) cutter = cutter_new(context, spec);
    g_autoptr(Thread) thread =
        thread_start("control", control_run, cutter, hub_requests_latch(context->hub_requests), latch);
    return stream_loop_run(&(StreamLoopContext){context->capture, context->runner, stream, cut_queue, current_plan,
                                                thread, writer, start, state.server_lsn, state.now_us},
                           error);
}

static Stream *open_stream(const ReplicationSlot *slot, const Database *database, GError **error)
{
    Stream *stream = stream_open(slot, database->latch, error);

    /* The same user has just connected for SQL, so the likely cause is the right to replicate. */
    if (stream == NULL && error_is(*error, ERROR_PROBLEM)) {
        g_autofree char *user = quoted_identifier(PQuser(database->connection));
        error_hint(error, "if the user may not replicate: ALTER ROLE %s REPLICATION", user);
    }
    return stream;
}

/* Also reads the event trigger's key, which an upgrade may have made since the trail's last cut. */
static bool upgrade(const ReplicationSlot *slot, Database *database, const Pb__Cut *cut, GError **error)
{
    g_autofree char *sql = upgrade_sql(database, error);
    EventTriggerState trigger;

    return sql != NULL && upgrade_run(&(StepRunner){database, slot->capture->who, NULL}, sql, error) &&
           (cut == NULL || cut->plan->spec == NULL ||
            (catalog_read_event_trigger(database, slot->name, &trigger, error) &&
             event_trigger_read_key(database, &trigger, cut->plan, error)));
}

bool capture_session(const CaptureContext *capture, Runner *runner, HubRequests *hub_requests, TrailWriter *writer,
                     GError **error)
{
    Latch *latch = runner_latch(runner);
    g_autoptr(Database) database = database_connect(capture->dsn, CONNECT_SQL, capture->who, latch, error);
    g_autofree char *name = database != NULL ? slot_name(database, capture->name, error) : NULL;
    const ReplicationSlot slot = {capture, name};
    g_autoptr(Stream) stream =
        name != NULL && stale_slots_check_primary(database, name, error) ? open_stream(&slot, database, error) : NULL;
    g_autoptr(Pb__Origin) origin = stream != NULL ? timeline_identify(stream, error) : NULL;
    g_autoptr(Pb__Cut) cut = NULL;
    SlotRecord record;
    UpgradeRecord server;
    const TakeOver take_over = {&slot, database, &record, &server, origin, writer};
    bool needs_new_epoch = false;

    if (origin == NULL || !slot_read_record(name, database, &record, error) ||
        !upgrade_record_read(database, name, origin->system, &server, error) ||
        !take_over_check_prepared(&take_over, error) || !trail_writer_last_cut(writer, &cut, error) ||
        !upgrade(&slot, database, cut, error)) {
        return false;
    }
    if (cut != NULL && (cut->origin == NULL || record.reset_us > cut->origin->reset_us)) {
        log_info(capture->who, "starts a new trail, because the source was reset");
        return true;
    }
    if (cut != NULL && take_over_is_due(&take_over, cut) &&
        (!take_over_run(&take_over, &cut, &needs_new_epoch, error) || needs_new_epoch)) {
        return needs_new_epoch;
    }
    origin->reset_us = cut != NULL ? cut->origin->reset_us : record.reset_us;
    origin->start_lsn = cut != NULL ? cut->origin->start_lsn : 0;
    CutterContext context = {capture, runner, hub_requests, .database = database, .slot = &slot, .origin = origin};
    /* A slot is replaced after changes were lost. A target that `load: none` trusts would have missed them too. */
    const uint64_t prepared_lsn = record.reset_us == 0 && !server.follows_upgrade ? record.lsn : 0;
    return run_threads(&context, stream, writer, prepared_lsn, &cut, error);
}
