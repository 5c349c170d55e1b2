/* What the event loop and the control thread hand to each other: the hub's requests one way, and the trails to ship
 * the other. Thread-safe. */
#pragma once

#include "base/latch.h"
#include "proto/protocol.pb-c.h"
#include "trail/trail.h"

typedef struct HubRequests HubRequests;

/* Each has one request for a cut at a time, and one snapshot. A single hub is the active one. */
typedef enum {
    HUB_ACTIVE,
    HUB_STANDBY,
    HUB_ROLES,
} HubRole;

HubRequests *hub_requests_new(void);
void hub_requests_free(HubRequests *requests);

/* Woken for each request. */
Latch *hub_requests_latch(HubRequests *requests);

/* For the event loop. These copy their arguments. */
void hub_requests_take_welcome(HubRequests *requests, const Pb__Welcome *welcome);
/* Fails if too many marks are waiting. Close the connection then: the hub asks again for those that it still needs. */
MUST_CHECK bool hub_requests_ask_mark(HubRequests *requests, uint64_t token, GError **error);
/* Replaces that hub's earlier request for a cut. */
void hub_requests_ask_cut(HubRequests *requests, HubRole hub, const Pb__CutRequest *request);
void hub_requests_cancel_cut(HubRequests *requests, HubRole hub);
/* Cancels that hub's cut, and discards its snapshot. */
void hub_requests_lose_hub(HubRequests *requests, HubRole hub);
void hub_requests_forget_marks(HubRequests *requests);
/* Forgets the marks and the cuts. The hubs will ask again. The active hub can still read a snapshot that is copied. */
void hub_requests_forget(HubRequests *requests);
/* Frees the disk space of the snapshots that a hub has finished reading. */
void hub_requests_release_snapshots(HubRequests *requests);
/* Whether two hubs are connected. */
void hub_requests_set_has_standby(HubRequests *requests, bool has_standby);
bool hub_requests_has_standby(HubRequests *requests);

/* A copy of the hub's last spec, with which a new epoch begins. NULL until the hub has sent one. */
Pb__Spec *hub_requests_spec(HubRequests *requests);
/* 0 if there are no heartbeats, and until the hub has said. */
int64_t hub_requests_heartbeat_ms(HubRequests *requests);
/* Takes the tokens of all waiting marks, as pointers to uint64_t. */
GPtrArray *hub_requests_take_marks(HubRequests *requests);
/* NULL if there is none. A request whose snapshot is 0 only cancels the one before. */
Pb__CutRequest *hub_requests_take_cut(HubRequests *requests);
/* The same for the standby. */
Pb__CutRequest *hub_requests_take_fill(HubRequests *requests);
bool hub_requests_are_waiting(HubRequests *requests);

void hub_requests_offer_changes(HubRequests *requests, Trail *trail);
/* A new reference, or NULL. */
Trail *hub_requests_changes(HubRequests *requests);
/* Discards the last snapshot that was offered to that hub. */
void hub_requests_offer_snapshot(HubRequests *requests, HubRole hub, uint64_t name, Trail *trail);
/* A new reference, or NULL. A hub that has become active may still take what it was
 * offered as the standby. */
Trail *hub_requests_take_snapshot(HubRequests *requests, HubRole hub, uint64_t name);
