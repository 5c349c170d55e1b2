/* What capture measures of its source and its trail, for the hub to show. One thread. */
#pragma once

#include "capture/common/hub_requests.h"
#include "capture/common/slot.h"
#include "net/agent_runner.h"

/* Starts with only the first two, which it borrows. The rest is what one reading leaves for the next. */
typedef struct {
    Runner *runner;
    HubRequests *hub_requests;
    Pb__Gauges *last;
    uint64_t awaited_lsn; /* where the log ended at an earlier reading, until the trail has come that far */
    int64_t awaited_us;
} Gauger;

void gauger_clear(Gauger *gauger);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Gauger, gauger_clear)

/* Takes a reading, and reports it. */
MUST_CHECK bool gauger_report(Gauger *gauger, const ReplicationSlot *slot, Database *database, GError **error);
/* Takes the last reading out of the report, where it would go stale just when the slot's WAL grows. */
void gauges_withdraw(Runner *runner);
