/* Where the loop leaves the hub's requests for the control thread, and finds the trails to ship. Thread-safe. */
#pragma once

#include "base/latch.h"
#include "proto/protocol.pb-c.h"
#include "trail/trail.h"

typedef struct HubRequests HubRequests;

HubRequests *hub_requests_new(void);
void hub_requests_free(HubRequests *hub_requests);
/* Woken for each request. */
Latch *hub_requests_latch(HubRequests *hub_requests);

/* A copy of the hub's last, with which a new epoch begins; NULL until it has sent one. */
Pb__Spec *hub_requests_spec(HubRequests *hub_requests);

/* As the hub last said; 0 for none, and until then. */
int64_t hub_requests_heartbeat_ms(HubRequests *hub_requests);

/* These copy. A request for a cut replaces any earlier one. */
void hub_requests_take_welcome(HubRequests *hub_requests, const Pb__Welcome *welcome);
void hub_requests_ask_mark(HubRequests *hub_requests, uint64_t token);
void hub_requests_ask_cut(HubRequests *hub_requests, const Pb__CutRequest *request);
/* Forgets the requests, and discards a snapshot that nobody has taken. The hub will ask again. */
void hub_requests_forget(HubRequests *hub_requests);

typedef struct {
    GArray *marks;      /* of tokens */
    bool are_forgotten; /* the earlier ones, by hub_requests_forget() */
    Pb__CutRequest *cut;
} Requests;

/* Takes what has come. */
Requests hub_requests_collect(HubRequests *hub_requests);
/* Whether hub_requests_collect() would find anything. */
bool hub_requests_has_news(HubRequests *hub_requests);
void requests_clear(Requests *requests);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Requests, requests_clear)

/* `snapshot` is 0 for the trail of changes. */
void hub_requests_offer(HubRequests *hub_requests, uint64_t snapshot, Trail *trail);
/* A reference, or NULL. A snapshot can be taken once. */
Trail *hub_requests_take_trail(HubRequests *hub_requests, uint64_t snapshot);
