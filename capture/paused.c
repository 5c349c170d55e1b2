#include "capture/paused.h"

#include "base/log.h"
#include "capture/gauges.h"

enum {
    INTERVAL_MS = 5000
};

/* Keeps no connection, since the pause may be for work on the source. */
static bool look_at_slot(Gauger *gauger, const CaptureContext *capture, Latch *latch, GError **error)
{
    g_autoptr(Database) database = database_connect(capture->dsn, CONNECT_SQL, capture->who, latch, error);
    g_autofree char *name = database != NULL ? slot_name(database, capture->name, error) : NULL;

    return name != NULL && gauger_report(gauger, &(ReplicationSlot){capture, name}, database, error);
}

bool paused_run(const CaptureContext *capture, Runner *runner, HubRequests *hub_requests, GError **error)
{
    Latch *latch = runner_latch(runner);
    g_auto(Gauger) gauger = {.runner = runner, .hub_requests = hub_requests};
    g_autoptr(GError) last = NULL;

    do {
        g_autoptr(GError) failure = NULL;
        if (!look_at_slot(&gauger, capture, latch, &failure) && !latch_is_cancelled(latch)) {
            gauges_withdraw(runner);
            if (!error_equal(failure, last)) {
                log_error(capture->who, "is paused, and fails to check its slot", failure);
            }
        }
        /* A source that is away may be why it was paused, and tells nothing new of the slot. */
        if (!error_is(failure, ERROR_RETRY)) {
            runner_set_finding(runner, failure);
        }
        g_clear_error(&last);
        last = g_steal_pointer(&failure);
    } while (latch_sleep(latch, INTERVAL_MS, error));
    runner_set_finding(runner, NULL);
    gauges_withdraw(runner);
    return false;
}
