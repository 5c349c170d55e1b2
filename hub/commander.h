/* The hub's end of a link to the operator. */
#pragma once

#include "hub/audit.h"
#include "hub/inquiry.h"
#include "hub/reload.h"
#include "hub/waiter.h"
#include "hub/warden.h"

/* The first four are borrowed, and the rest starts zeroed. */
typedef struct {
    Estate *estate;
    Warden *warden;
    const ReloadHost *host;
    Link *link;

    bool has_asked; /* for one of these, or a reload */
    Waiter *waiter;
    Audit *audit;
    Inquiry *inquiry;
} Commander;

MUST_CHECK bool commander_take(Commander *commander, const Pb__Frame *frame, GError **error);
/* Gives up what it has asked for. */
void commander_clear(Commander *commander);
