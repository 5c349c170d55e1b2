#include "capture/paused.h"

#include "base/log.h"
#include "capture/gauges.h"

enum {
    INTERVAL_MS = 5000
};

/* Does not stay connected, because the pause may be for maintenance of the source. */
static bool check_slot(GaugeReader *reader, const CaptureContext *capture, Latch *latch, GError **error)
{
    g_autoptr(Database) database = database_connect(capture->dsn, CONNECT_SQL, capture->who, latch, error);
    g_autofree char *name = database != NULL ? slot_name(database, capture->name, error) : NULL;

    return name != NULL && gauges_report(reader, &(ReplicationSlot){capture, name}, database, error);
}

bool paused_run(const CaptureContext *capture, Runner *runner, HubRequests *hub_requests, GError **error)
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
    } while (latch_sleep(latch, INTERVAL_MS, error));
    runner_set_paused_problem(runner, NULL);
    gauges_withdraw(runner);
    return false;
}
