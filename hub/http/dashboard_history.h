/* The last hour of each link, for the dashboard. It lives in memory, at 3 kB a link. No I/O. */
#pragma once

#include "proto/protocol.pb-c.h"

#include <glib.h>

enum {
    HISTORY_STEP_MS = 15000,
    HISTORY_POINTS = 240
};

typedef struct {
    float lag_seconds;
    float changes_per_second;
    Pb__State state;
} HistoryPoint;

typedef struct DashboardHistory DashboardHistory;

DashboardHistory *dashboard_history_new(void);
void dashboard_history_free(DashboardHistory *history);

/* Adds a point to each link of a status from status_make(), and forgets the links that it lacks. */
void dashboard_history_record(DashboardHistory *history, const Pb__Status *status);
/* Copies a link's points, the oldest first, and returns their number. `spoke` is "" for the link from the source. */
size_t dashboard_history_read(const DashboardHistory *history, const char *source, const char *spoke,
                              HistoryPoint points[HISTORY_POINTS]);
