/* The JSON that dashboard.js asks for, whose types describe it. No I/O. */
#pragma once

#include "hub/http/dashboard_history.h"

/* How all links stand now. The status is from status_make_public(). */
char *dashboard_overview(const Pb__Status *status);
/* The history of the first few links in a list such as "hq/,hq/eu". */
char *dashboard_charts(const DashboardHistory *history, const char *links);
