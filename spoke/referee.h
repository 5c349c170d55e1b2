/* Applies a change under the operator's policies for errors. */
#pragma once

#include "proto/policies.h"
#include "spoke/discard.h"

/* All borrowed. */
typedef struct {
    Ledger *ledger;
    Applier *applier;
    Discarder *discarder;
    const Pb__Policies *policies;
} Referee;

/* For an insert, update or delete that goes alone. Sets `*needs_load` if the source is to win, and one row cannot make
 * it. */
MUST_CHECK bool referee_take(const Referee *referee, const Incoming *incoming, bool *needs_load, GError **error);
