#include "capture/common/stale_slots.h"

#include "base/text.h"
#include "base/thread.h"
#include "capture/common/stale_slot.sql.h"
#include "postgres/admin/database_identity.h"
#include "proto/message.h"

#define STALE_SLOT_KIND "stale_slot"

enum {
    WATCH_INTERVAL_MS = 10000
};

struct StaleSlotWatch {
    const CaptureContext *capture;
    Runner *runner;
    Latch *latch;
    Thread *thread;
};

/* `server` names the database's server in the warning. */
static bool check_server(Database *database, const char *slot, const char *server, const char *place,
                         GPtrArray *findings, GError **error)
{
    g_autoptr(PGresult) held = database_query(database, STALE_SLOT_SQL, PARAMETERS(slot), error);

    if (PQntuples(held) == 1) {
        g_autofree char *size = text_size((uint64_t)result_integer(held, 0, 0));
        Finding *finding = findings_add(findings, SEVERITY_WARNING, STALE_SLOT_KIND, place,
                                        "the standby %s still has the slot %s from when it was the primary; that slot "
                                        "holds %s of WAL there, and is of no use at the next failover",
                                        server, slot, size);
        finding_remedy(finding, "run on that standby: SELECT pg_drop_replication_slot('%s');", slot);
    }
    return held != NULL;
}

static bool check_host(const Dsn *host, const char *place, const char *source, Latch *latch, GPtrArray *findings,
                       GError **error)
{
    g_autoptr(Database) database = database_connect(host, CONNECT_SQL, "slot check", latch, error);
    g_autofree char *slot = database != NULL ? slot_name(database, source, error) : NULL;

    return slot != NULL && check_server(database, slot, host->place, place, findings, error);
}

bool stale_slots_check_primary(Database *database, const char *slot, GError **error)
{
    g_autoptr(GPtrArray) findings = findings_new();
    bool is_standby = false;

    if (!result_has_rows(database_query(database, "SELECT WHERE pg_is_in_recovery()", NULL, error), &is_standby) ||
        (is_standby && !check_server(database, slot, "that the dsn names", "", findings, error))) {
        return false;
    }
    if (!is_standby) {
        return true;
    }
    const Finding *stale = findings->len > 0 ? findings->pdata[0] : NULL;
    error_set(error, ERROR_PROBLEM, "%s", stale != NULL ? stale->message : "the server is a standby");
    if (stale != NULL) {
        error_hint(error, "%s", (const char *)stale->remedies->pdata[0]);
    }
    return error_hint(error, "set the source's dsn to the primary");
}

void stale_slots_find(const Dsn *dsn, const char *source, Latch *latch, GPtrArray *findings)
{
    g_autoptr(GPtrArray) hosts = dsn_split_hosts(dsn);

    for (guint i = 0; i < hosts->len; i++) {
        g_autoptr(GError) failure = NULL;
        if (!check_host(hosts->pdata[i], dsn->place, source, latch, findings, &failure)) {
            error_prefix(&failure, "cannot look for an old slot on ");
            findings_add_error(findings, SEVERITY_WARNING, "unreachable", dsn->place, failure);
        }
    }
}

static void report_stale_slots(Runner *runner, const GPtrArray *findings)
{
    Pb__Report *report = runner_edit(runner);

    message_clear_texts(&report->stale_slots, &report->n_stale_slots);
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        if (strcmp(finding->kind, STALE_SLOT_KIND) == 0) {
            MESSAGE_APPEND(report, stale_slots,
                           g_strconcat(finding->message, HINT_LEAD, finding->remedies->pdata[0], NULL));
        }
    }
    runner_publish(runner);
}

static bool watch_slots(void *data, Latch *latch, GError **error)
{
    const StaleSlotWatch *watch = data;

    do {
        g_autoptr(GPtrArray) findings = findings_new();
        stale_slots_find(watch->capture->dsn, watch->capture->name, latch, findings);
        report_stale_slots(watch->runner, findings);
    } while (latch_sleep(latch, WATCH_INTERVAL_MS, error));
    return false;
}

StaleSlotWatch *stale_slot_watch_start(const CaptureContext *capture, Runner *runner)
{
    if (!capture->dsn->has_several_hosts) {
        return NULL;
    }
    StaleSlotWatch *watch = g_new(StaleSlotWatch, 1);
    *watch = (StaleSlotWatch){capture, runner, latch_new(), NULL};
    watch->thread = thread_start("slot watch", watch_slots, watch, watch->latch, NULL);
    return watch;
}

void stale_slot_watch_free(StaleSlotWatch *watch)
{
    thread_free(watch->thread);
    latch_free(watch->latch);
    g_free(watch);
}
