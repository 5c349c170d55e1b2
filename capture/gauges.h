/* What capture measures of its source and its trail, for the hub to show. On the control thread. */
#pragma once

#include "capture/cutter.h"

/* What one reading leaves for the next. Starts zeroed. */
typedef struct {
    Pb__Gauges *last;
    uint64_t awaited_lsn; /* where the log ended at an earlier reading, until the trail has come that far */
    int64_t awaited_us;
} Gauger;

void gauger_clear(Gauger *gauger);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Gauger, gauger_clear)

/* Takes a reading, and reports it. */
MUST_CHECK bool gauger_report(Gauger *gauger, const CutterContext *context, GError **error);
