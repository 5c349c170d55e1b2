/* Where the loop leaves the hub's requests for the control thread, and finds the trails to ship. Thread-safe. */
#pragma once

#include "base/latch.h"
#include "proto/link.pb-c.h"
#include "trail/trail.h"

typedef struct Desk Desk;

Desk *desk_new(void);
void desk_free(Desk *desk);
/* Woken for each request. */
Latch *desk_latch(Desk *desk);

/* A copy of the hub's last, with which a new epoch begins; NULL until it has sent one. */
Pb__Spec *desk_spec(Desk *desk);

/* As the hub last said; 0 for none, and until then. */
int64_t desk_heartbeat_ms(Desk *desk);

/* These copy. A request for a cut replaces any earlier one. */
void desk_take_welcome(Desk *desk, const Pb__Welcome *welcome);
void desk_ask_mark(Desk *desk, uint64_t token);
void desk_ask_cut(Desk *desk, const Pb__CutRequest *request);
/* Forgets the requests, and discards a snapshot that nobody has taken. The hub will ask again. */
void desk_forget(Desk *desk);

typedef struct {
    GArray *marks;      /* of tokens */
    bool are_forgotten; /* the earlier ones, by desk_forget() */
    Pb__CutRequest *cut;
} Requests;

/* Takes what has come. */
Requests desk_collect(Desk *desk);
/* Whether desk_collect() would find anything. */
bool desk_has_news(Desk *desk);
void requests_clear(Requests *requests);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Requests, requests_clear)

/* `snapshot` is 0 for the trail of changes. */
void desk_offer(Desk *desk, uint64_t snapshot, Trail *trail);
/* A reference, or NULL. A snapshot can be taken once. */
Trail *desk_take_trail(Desk *desk, uint64_t snapshot);
