/* The JSON that dashboard.js asks for; the type comments there describe it. A "link" is one card of the dashboard: from
 * a source to the hub, or from the hub to a spoke. No I/O. */
#pragma once

#include "proto/protocol.pb-c.h"

enum {
    HISTORY_STEP_MS = 15000,
    HISTORY_POINTS = 240
};

/* The last hour of each link. It is kept in memory, and takes 3 kB for a link. */
typedef struct DashboardHistory DashboardHistory;

DashboardHistory *dashboard_history_new(void);
void dashboard_history_free(DashboardHistory *history);
/* Adds a point to each link of the status, and forgets the links that it lacks. */
void dashboard_history_record(DashboardHistory *history, const Pb__Status *status);

/* The present state of all links. The status is from status_make_public(). */
char *dashboard_overview(const Pb__Status *status);
/* The history of the first few links of a list such as "hq/,hq/eu". */
char *dashboard_charts(const DashboardHistory *history, const char *links);
