/* Decides when a source takes a snapshot, and for whom. One is copied at a time: first for a changed file, then for a
 * comparison, then for the row store, and then for the connected spokes' awaiting tables, which all join the next cut.
 */
#pragma once

#include "hub/state/hub_state.h"

/* A snapshot locks all its tables at once, in a lock table that the application needs too. */
enum {
    TABLES_PER_SNAPSHOT = 1000
};

/* Notices what has ended, and asks for the cut that puts a changed file in force. */
void loads_review(HubSource *source);
/* Whether the file's spec is in force, and no other is on its way. */
bool loads_are_settled(const HubSource *source);
/* Whether loads_ask() may be called. */
bool loads_can_ask(const HubSource *source);
/* Names the request's snapshot, and sends it. */
void loads_ask(HubSource *source, Pb__CutRequest *request);
/* Withdraws that request, unless its cut has come. */
void loads_withdraw(HubSource *source, uint64_t snapshot);
/* Asks for a load, if one is wanted. Returns in how many milliseconds to review again even if nothing changes, or
 * WAIT_FOREVER. */
int64_t loads_gather(HubSource *source);
/* The source's last cut has just been routed: if it is the one that was asked for, starts relaying its snapshot. */
void loads_take_cut(HubSource *source);

/* Whether a snapshot is asked for or being copied. */
bool loads_are_active(const HubSource *source);
/* Of the snapshot that is under way, if any. */
Pb__LoadProgress loads_progress_of(const HubSource *source);
/* Of all loads under way. */
Pb__LoadProgress loads_progress(const HubState *hub);
