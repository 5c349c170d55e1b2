/* Applies a source's open discards again, in their order. */
#pragma once

#include "proto/link.pb-c.h"
#include "spoke/applier.h"
#include "spoke/roster.h"

/* Between transactions; commits. One that is refused again stays open. One whose row or table has changed since is
 * marked as overtaken, and is not applied. Counts the outcomes in `reply`. */
MUST_CHECK bool retrial_run(Roster *roster, Applier *applier, const Pb__Inquiry *inquiry, Pb__Reply *reply,
                            GError **error);
