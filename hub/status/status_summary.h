/* What every view of a Pb__Status says alike. No I/O. */
#pragma once

#include "proto/protocol.pb-c.h"

#include <glib.h>

typedef enum {
    LAG_NORMAL,
    LAG_WARNING,
    LAG_ALARM,
} LagLevel;

const char *status_state_name(Pb__State state);
/* The hub's word for its state. */
const char *status_hub_state_name(Pb__State state);
LagLevel status_lag_level(const Pb__Status *status, int64_t lag_us);
const char *status_level_name(LagLevel level);
/* To the millisecond, and never negative. */
double status_seconds(int64_t duration_us);

/* One that knows nothing, for a status that lacks it. */
const Pb__Stage *status_stage(const Pb__Stage *stage);
/* Of a source, only as far as its capture. */
int64_t status_capture_lag_us(const Pb__FeedStatus *source);
/* Of all kinds. */
uint64_t status_changes(const Pb__Counts *counts);
uint64_t status_discards(const Pb__Report *report);
/* Adds to `labels`, which borrows them. */
void status_add_diverged(const Pb__Report *report, GPtrArray *labels);

/* For showing the worst first: 0 for a feed with which all is well. */
unsigned status_health(const Pb__Status *status, const Pb__FeedStatus *feed);
/* Such as "1 source: 1 well; 3 spokes: 1 offline, 2 well". Each counts under the worst that holds for it. */
char *status_summary(const Pb__Status *status);

/* Why a source's release of PostgreSQL may lose changes, or NULL. */
const char *status_server_fault(const Pb__FeedStatus *feed);
