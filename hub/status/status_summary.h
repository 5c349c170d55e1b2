/* Names, figures and the summary line that all views of a Pb__Status share. No I/O. */
#pragma once

#include "proto/protocol.pb-c.h"

#include <glib.h>
#include <stdbool.h>

typedef enum {
    LAG_NORMAL,
    LAG_WARNING,
    LAG_ALARM,
} LagLevel;

const char *status_state_name(Pb__State state);
/* The same, but "routing" in place of "streaming". */
const char *status_hub_state_name(Pb__State state);
LagLevel status_lag_level(const Pb__Status *status, int64_t lag_us);
const char *status_level_name(LagLevel level);
/* To the millisecond, and never negative. */
double status_seconds(int64_t duration_us);

/* Returns `stage`, or one with nothing known if that is NULL. */
const Pb__Stage *status_stage(const Pb__Stage *stage);
/* A source's lag without the hub's part. */
int64_t status_capture_lag_us(const Pb__AgentStatus *source);
/* Never NULL. */
const Pb__FeedProgress *status_feed_progress(const Pb__AgentStatus *ingest);
/* Adds the problem in an ingest's report, if there is one, to its `problems`. */
void status_add_feed_problem(Pb__AgentStatus *ingest);
/* Inserts, updates, deletes and moves together. */
uint64_t status_changes(const Pb__Counts *counts);
uint64_t status_discards(const Pb__Report *report);
/* Returns how many tables have diverged. Adds their labels to `labels`, which borrows them and may be NULL. */
size_t status_diverged(const Pb__Report *report, GPtrArray *labels);

typedef enum {
    CONCERN_NONE,
    CONCERN_BUSY,
    CONCERN_WARNING,
    CONCERN_ERROR,
} Concern;

/* The severity of an agent's worst condition. */
Concern status_concern(const Pb__Status *status, const Pb__AgentStatus *agent);
/* For lists that show the worst first. 0 if healthy. It orders by concern, and then by the kind of condition. */
unsigned status_rank(const Pb__Status *status, const Pb__AgentStatus *agent);
/* Whether it makes `status` fail. */
bool status_needs_help(const Pb__AgentStatus *agent);
/* Such as "public.item, 1200 of about 5000 rows". */
char *status_load_text(const Pb__LoadProgress *load);
/* Such as "1 source: 1 healthy; 3 spokes: 1 offline, 2 healthy". Each counts once, under its worst problem. */
char *status_summary(const Pb__Status *status);

/* Why the source's PostgreSQL release may lose changes, or NULL. */
const char *status_server_fault(const Pb__AgentStatus *agent);
