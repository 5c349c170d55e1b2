/* Which of two hubs an agent should work with. No I/O and no clock.
 *
 * A capture decides which hub is active for its source. Spokes and ingests follow the captures. */
#pragma once

#include "config/config.h"

enum {
    NO_HUB = -1
};

/* What an agent knows of one hub. */
typedef struct {
    bool is_heard;    /* it is connected, and has sent `standing` */
    bool is_down;     /* the last try has failed, or the hub has gone silent; a connection that was cut is not enough */
    bool has_refused; /* it was chosen, and has refused this agent */
    Pb__Standing standing;
} HubView;

typedef struct {
    int hub;        /* an index in the configuration, or NO_HUB */
    bool is_urgent; /* otherwise it counts only once it has held for a while */
} HubPreference;

/* `present` is the hub that is chosen now, which must be heard; or NO_HUB. */
HubPreference hub_choice_for_capture(const HubView views[HUBS_MAX], int present);
HubPreference hub_choice_for_follower(const HubView views[HUBS_MAX], int present);

static inline int hub_other(int hub)
{
    return HUBS_MAX - 1 - hub;
}

static inline bool hub_view_has_rows(const HubView *view)
{
    return view->is_heard && view->standing.readiness >= PB__READINESS__CATCHING_UP;
}

static inline bool hub_view_is_ready(const HubView *view)
{
    return view->is_heard && view->standing.readiness == PB__READINESS__READY;
}
