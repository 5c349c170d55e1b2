/* Requests a source's snapshots from capture, starts the thread that routes each, and keeps the spokes' spools. It
 * alone drives the state machine in snapshot_state.h. For the event loop's thread. */
#pragma once

#include "hub/snapshot/snapshot_state.h"
#include "hub/state/hub_state.h"

void snapshots_open(HubSource *source);
/* Abandons the present snapshot and all spools. Close and open them when a new epoch begins. */
void snapshots_close(HubSource *source);

/* A cut has just been routed. If it is the requested one, this starts to route its snapshot. */
void snapshots_take_cut(HubSource *source);
/* Notices what has ended or failed, and discards spools that are no longer needed. */
void snapshots_review(HubSource *source);
/* Requests a rule change, a fill or a load, if one is due. Returns the milliseconds until it must be called again even
 * if nothing changes, or WAIT_FOREVER. */
int64_t snapshots_schedule(HubSource *source);
/* Whether a report from this spoke can matter to the two functions above. */
bool snapshots_watch_spoke(const HubSource *source, const HubSpoke *spoke);

/* Whether capture streams, and serves this hub's requests; and this hub knows which rules are in force. */
bool snapshots_capture_is_ready(const HubSource *source);

/* For `verify`, which chooses its own tables. snapshots_request() returns the snapshot's id. */
bool snapshots_can_request(const HubSource *source);
uint64_t snapshots_request(HubSource *source, Pb__CutRequest *request);
/* Does nothing if the snapshot's cut has arrived. */
void snapshots_withdraw(HubSource *source, uint64_t id);
void snapshots_discard_spools(const HubSource *source, const char *spoke, uint64_t id);
/* For a seed file. The caller takes the spool over, and must discard it. NULL if there is none. */
Trail *snapshots_hand_over_spool(const HubSource *source, const char *spoke, uint64_t id);

/* The answer is then there as a spool, unless the rows are gone. Fails only for a query that is malformed. */
MUST_CHECK bool snapshots_take_query(const HubSource *source, const HubSpoke *spoke, const Pb__RowQuery *query,
                                     GError **error);
/* Sets `*trail` to a reference to the spool, or to NULL if it is about to be made. Fails if it will never be. */
MUST_CHECK bool snapshots_take_spool(const HubSource *source, const HubSpoke *spoke, uint64_t name, Trail **trail,
                                     GError **error);

const SnapshotState *snapshots_state(const HubSource *source);
/* Whether the snapshot has rows for the spoke, and the spoke has not passed its cut yet. */
bool snapshots_is_unapplied(const HubSource *source, const HubSpoke *spoke, uint64_t id);
/* Whether the configured rules are in force, and no rule change is requested. */
bool snapshots_rules_are_settled(const HubSource *source);

/* The progress of the snapshots of `count` sources together. */
Pb__LoadProgress snapshots_progress(const HubState *hub, const HubSource *only); /* NULL for all sources */
/* An estimate of the rows that the spoke gets from the snapshot that it has not applied yet. 0 if there is none. */
uint64_t snapshots_expected_rows(const HubSource *source, const HubSpoke *spoke);
