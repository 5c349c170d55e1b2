/* What the event loop and the control thread hand to each other: the hub's requests one way, and the trails to ship
 * the other. Thread-safe. */
#pragma once

#include "base/latch.h"
#include "proto/protocol.pb-c.h"
#include "trail/trail.h"

typedef struct HubRequests HubRequests;

HubRequests *hub_requests_new(void);
void hub_requests_free(HubRequests *requests);

/* Woken for each request. */
Latch *hub_requests_latch(HubRequests *requests);

/* For the event loop. These copy their arguments. */
void hub_requests_take_welcome(HubRequests *requests, const Pb__Welcome *welcome);
/* Fails if too many marks are waiting. Close the connection then: the hub asks again for those that it still needs. */
MUST_CHECK bool hub_requests_ask_mark(HubRequests *requests, uint64_t token, GError **error);
/* Replaces any earlier request for a cut. */
void hub_requests_ask_cut(HubRequests *requests, const Pb__CutRequest *request);
/* Forgets the requests, and discards a snapshot that nobody has taken. The hub will ask again. */
void hub_requests_forget(HubRequests *requests);

/* A copy of the hub's last spec, with which a new epoch begins. NULL until the hub has sent one. */
Pb__Spec *hub_requests_spec(HubRequests *requests);
/* 0 if there are no heartbeats, and until the hub has said. */
int64_t hub_requests_heartbeat_ms(HubRequests *requests);
/* Takes the tokens of all waiting marks, as pointers to uint64_t. */
GPtrArray *hub_requests_take_marks(HubRequests *requests);
/* NULL if there is none. A request whose snapshot is 0 only cancels the one before. */
Pb__CutRequest *hub_requests_take_cut(HubRequests *requests);
bool hub_requests_are_waiting(HubRequests *requests);

/* `snapshot` is 0 for the trail of changes. */
void hub_requests_offer(HubRequests *requests, uint64_t snapshot, Trail *trail);
/* A new reference, or NULL. A snapshot's trail can be taken only once. */
Trail *hub_requests_take_trail(HubRequests *requests, uint64_t snapshot);
