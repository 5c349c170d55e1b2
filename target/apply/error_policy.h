/* Applies a change under the operator's policies for errors. */
#pragma once

#include "plan/error_policies.h"
#include "target/apply/discarder.h"

/* All borrowed. */
typedef struct {
    Target *target;
    Applier *applier;
    Discarder *discarder;
    const Pb__Policies *policies;
} Referee;

typedef enum {
    RULING_APPLIED,
    RULING_DISCARDED,
    RULING_NEEDS_LOAD, /* the source is to win, and one row cannot make it */
} RefereeRuling;

/* For an insert, update or delete that goes alone. */
MUST_CHECK bool referee_take(const Referee *referee, const Incoming *incoming, RefereeRuling *ruling, GError **error);
