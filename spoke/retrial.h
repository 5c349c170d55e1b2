/* Applies a source's open discards again, in their order. */
#pragma once

#include "proto/link.pb-c.h"
#include "spoke/discard.h"
#include "spoke/roster.h"

/* Between transactions; commits. One that is refused again stays open. One whose table has changed since is marked as
 * overtaken. Counts the outcomes in `reply`. */
MUST_CHECK bool retrial_run(Roster *roster, Applier *applier, Discarder *discarder, const Pb__Inquiry *inquiry,
                            Pb__Reply *reply, GError **error);
