/* What capture measures of its source and its trail, for the hub to show. One thread. */
#pragma once

#include "capture/common/hub_requests.h"
#include "capture/common/slot.h"
#include "net/agent_runner.h"

/* Set only the first two fields, which are borrowed. The others pass from one reading to the next. */
typedef struct {
    Runner *runner;
    HubRequests *hub_requests;
    Pb__Gauges *last;
    uint64_t awaited_lsn; /* where the log ended at an earlier reading, kept until the trail has come that far */
    int64_t awaited_us;
} GaugeReader;

void gauge_reader_clear(GaugeReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GaugeReader, gauge_reader_clear)

/* Takes a reading, and reports it. */
MUST_CHECK bool gauges_report(GaugeReader *reader, const ReplicationSlot *slot, Database *database, GError **error);
/* Removes the last reading from the report. Otherwise it would stay there unchanged while the slot's WAL grows. */
void gauges_withdraw(Runner *runner);

/* What capture does instead of a session while the operator has paused it: it reports how much WAL the slot holds, or
 * that the slot is lost. Ends when it is cancelled. */
bool gauges_run_while_paused(const CaptureContext *capture, Runner *runner, HubRequests *hub_requests, GError **error);
