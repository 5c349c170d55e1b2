#include "capture/vigil.h"

#include "base/log.h"
#include "capture/gauges.h"

enum {
    INTERVAL_MS = 5000
};

/* Keeps no connection, since the pause may be for work on the source. */
static bool look_at_slot(Gauger *gauger, const CaptureSite *site, Latch *latch, GError **error)
{
    g_autoptr(Database) database = database_connect(site->dsn, CONNECT_SQL, site->who, latch, error);
    g_autofree char *name = database != NULL ? slot_name(database, site->name, error) : NULL;

    return name != NULL && gauger_report(gauger, &(Slot){site, name}, database, error);
}

bool vigil_keep(const CaptureSite *site, Runner *runner, Desk *desk, GError **error)
{
    Latch *latch = runner_latch(runner);
    g_auto(Gauger) gauger = {.runner = runner, .desk = desk};
    g_autoptr(GError) last = NULL;

    do {
        g_autoptr(GError) failure = NULL;
        if (!look_at_slot(&gauger, site, latch, &failure) && !latch_is_cancelled(latch)) {
            gauges_withdraw(runner);
            if (!error_equal(failure, last)) {
                log_error(site->who, "is paused, and fails to check its slot", failure);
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
